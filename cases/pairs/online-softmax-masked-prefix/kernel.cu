__global__ void log_sum_exp(const float* scores, int width, float* y) {
  float peak = -INFINITY, sum = 0;
  for (int c = 0; c < width; c++) {
    float score = scores[threadIdx.x * width + c], new_peak = fmaxf(peak, score);
#ifndef FAULTY
    if (new_peak == -INFINITY) continue;
#endif
    sum = sum * expf(peak - new_peak) + expf(score - new_peak);
    peak = new_peak;
  }
  y[threadIdx.x] = peak + logf(sum);
}
