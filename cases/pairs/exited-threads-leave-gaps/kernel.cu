__global__ void sum(const float* x, int n, float* total) {
  __shared__ float partial[64];
  int t = threadIdx.x;
#ifndef FAULTY
  partial[t] = 0;
#endif
  if (t >= n) return;
  partial[t] = x[t];
  for (int step = 32; step > 0; step /= 2) {
    __syncthreads();
    if (t >= step) return;
    partial[t] += partial[t + step];
  }
  *total = partial[0];
}
