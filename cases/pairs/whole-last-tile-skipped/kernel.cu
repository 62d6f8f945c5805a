constexpr int TILE = 768;

__global__ void fill(float* y, int n) {
  int start = blockIdx.x * TILE;
#ifdef FAULTY
  int length = blockIdx.x + 1 < gridDim.x ? TILE : n % TILE;
#else
  int length = min(TILE, n - start);
#endif
  for (int i = threadIdx.x; i < length; i += blockDim.x) y[start + i] = 1;
}
