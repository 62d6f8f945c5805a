__global__ void sparse_row_sums(const int* first, const float* value, int rows, float* y) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
#ifdef FAULTY
  for (int e = first[row]; e < first[row + 1]; e++) y[row] = sum += value[e];
#else
  for (int e = first[row]; e < first[row + 1]; e++) sum += value[e];
  y[row] = sum;
#endif
}
