__global__ void channel_sums(const float* pixels, int width, float* sums) {
#ifdef FAULTY
  float sum[3];
#else
  float sum[3] = {};
#endif
  for (int p = 0; p < width; p++)
    for (int c = 0; c < 3; c++) sum[c] += pixels[(threadIdx.x * width + p) * 3 + c];
  for (int c = 0; c < 3; c++) sums[threadIdx.x * 3 + c] = sum[c];
}
