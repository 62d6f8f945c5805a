__global__ void warp_sums(const float* x, int n, float* sums) {
#ifdef FAULTY
  int warps = blockDim.x / 32;
#else
  int warps = (blockDim.x + 31) / 32;
#endif
  float sum = 0;
  for (int i = threadIdx.x / 32; i < n; i += warps) sum += x[i];
  sums[threadIdx.x] = sum;
}
