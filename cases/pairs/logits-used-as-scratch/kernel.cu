__global__ void softmax(float* logits, int width, float* y) {
  int start = threadIdx.x * width;
#ifdef FAULTY
  float* kept = logits + start;
#else
  float* kept = y + start;
#endif
  float sum = 0;
  for (int c = 0; c < width; c++) sum += kept[c] = expf(logits[start + c]);
  for (int c = 0; c < width; c++) y[start + c] = kept[c] / sum;
}
