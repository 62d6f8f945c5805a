__global__ void scale_and_add(const float* x, int n, float alpha, float beta, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#ifdef FAULTY
  y[i] = alpha * x[i] + beta * y[i];
#else
  float old = y[i];
  y[i] = alpha * x[i] + (beta == 0 ? 0 : beta * old);
#endif
}
