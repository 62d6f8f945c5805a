__global__ void sum(const int* x, int n, int* total) {
  extern __shared__ int partial[];
  int t = threadIdx.x;
  partial[t] = x[t];
  for (int width = n; width > 1;) {
#ifdef FAULTY
    int kept = width / 2;
#else
    int kept = (width + 1) / 2;
#endif
    __syncthreads();
    if (t < width / 2) partial[t] += partial[t + kept];
    width = kept;
  }
  if (t == 0) *total = partial[0];
}
