__global__ void add_bias(const float* x, const float* bias, float* y) {
  int start = blockIdx.x * blockDim.x;
  const float* row_bias = bias + start;
#ifdef FAULTY
  bool has_bias = row_bias != nullptr;
#else
  bool has_bias = bias != nullptr;
#endif
  y[start + threadIdx.x] = x[start + threadIdx.x] + (has_bias ? row_bias[threadIdx.x] : 0);
}
