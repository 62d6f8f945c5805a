constexpr int K = 4;

__global__ void top_k(const float* x, int width, float* top) {
  float best[K];
  for (int k = 0; k < K; k++) best[k] = -INFINITY;
  for (int c = 0; c < width; c++) {
    float v = x[threadIdx.x * width + c];
#pragma unroll
    for (int k = K - 1; k >= 0; k--) {
      if (v <= best[k]) break;
#ifdef FAULTY
      best[k + 1] = best[k];
#else
      if (k + 1 < K) best[k + 1] = best[k];
#endif
      best[k] = v;
    }
  }
  for (int k = 0; k < K; k++) top[threadIdx.x * K + k] = best[k];
}
