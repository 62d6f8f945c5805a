__global__ void histogram(const float* x, int count, int* bins) {
  constexpr float LOW = -3, HIGH = 1;
  float v = x[threadIdx.x];
  if (v < LOW || v >= HIGH) return;
  int bin = (v - LOW) * count / (HIGH - LOW);
#ifndef FAULTY
  bin = min(bin, count - 1);
#endif
  atomicAdd(&bins[bin], 1);
}
