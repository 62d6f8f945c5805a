__global__ void hashed_embedding(const int* token, int n, const float* table, int rows, float* y) {
  int i = blockIdx.x;
  unsigned hash = token[i] * 40503u;
#ifdef FAULTY
  int row = (int)hash % rows;
#else
  int row = hash % rows;
#endif
  y[i * 32 + threadIdx.x] = table[row * 32 + (int)threadIdx.x];
}
