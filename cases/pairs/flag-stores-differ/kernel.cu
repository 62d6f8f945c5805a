__global__ void find_non_finite(const float* x, int n, int* found) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || isfinite(x[i])) return;
#ifdef FAULTY
  *found = i + 1;
#else
  *found = 1;
#endif
}
