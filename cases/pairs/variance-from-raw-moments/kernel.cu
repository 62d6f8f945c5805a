__global__ void deviation(const float* x, int width, float* y) {
  const float* row = x + threadIdx.x * width;
#ifdef FAULTY
  float shift = 0;
#else
  float shift = row[0];
#endif
  float mean = 0, square = 0;
  for (int c = 0; c < width; c++) {
    mean += (row[c] - shift) / width;
    square += (row[c] - shift) * (row[c] - shift) / width;
  }
  y[threadIdx.x] = sqrtf(square - mean * mean);
}
