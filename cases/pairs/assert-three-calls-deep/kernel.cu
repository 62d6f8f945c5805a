#include <cassert>

__device__ __noinline__ float element(const float* x, int n, int i) {
  assert(0 <= i && i < n);
  return x[i];
}

__device__ __noinline__ float from_either_end(const float* x, int n, int i) {
#ifdef FAULTY
  return element(x, n, -n < i && i < 0 ? i + n : i);
#else
  return element(x, n, i < 0 ? i + n : i);
#endif
}

__global__ void take(const float* x, int n, const int* index, float* y) {
  y[threadIdx.x] = from_either_end(x, n, index[threadIdx.x]);
}
