__global__ void row_histograms(const int* bin_of, int* bins) {
  int bin = bin_of[blockIdx.x * blockDim.x + threadIdx.x];
#ifdef FAULTY
  int row = blockIdx.x % 8;
#else
  int row = blockIdx.x;
#endif
  atomicAdd_block(&bins[row * 16 + bin], 1);
}
