// Scales each block of 32 values into [-1, 1].
__global__ void normalize_blocks(const float* x, float* y) {
  int i = blockIdx.x * 32 + threadIdx.x;
  float scale = fabsf(x[i]);
  for (int step = 16; step > 0; step /= 2) scale = fmaxf(scale, __shfl_xor_sync(~0u, scale, step));
#ifdef FAULTY
  y[i] = x[i] / scale;
#else
  y[i] = scale == 0 ? 0 : x[i] / scale;
#endif
}
