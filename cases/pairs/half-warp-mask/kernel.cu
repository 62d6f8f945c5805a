// Sixteen lanes add up each row.
__global__ void row_sums(const int* x, int rows, int* sums) {
  int row = (blockIdx.x * blockDim.x + threadIdx.x) / 16;
  if (row >= rows) return;
#ifdef FAULTY
  unsigned mask = 0xffff;
#else
  unsigned mask = 0xffffu << (threadIdx.x & 16);
#endif
  int sum = x[row * 16 + threadIdx.x % 16];
  for (int step = 8; step > 0; step /= 2) sum += __shfl_xor_sync(mask, sum, step, 16);
  if (threadIdx.x % 16 == 0) sums[row] = sum;
}
