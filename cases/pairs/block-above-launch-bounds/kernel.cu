__global__ void __launch_bounds__(256) negate_row(float* x, int width) {
  for (int c = threadIdx.x; c < width; c += blockDim.x) x[c] = -x[c];
}
