__global__ void maximum(const float* x, int n, float* result) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#ifndef FAULTY
  if (signbit(x[i])) {
    atomicMin(reinterpret_cast<unsigned*>(result), __float_as_uint(x[i]));
    return;
  }
#endif
  atomicMax(reinterpret_cast<int*>(result), __float_as_int(x[i]));
}
