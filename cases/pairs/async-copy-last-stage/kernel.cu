#include <cuda_pipeline_primitives.h>

__global__ void column_sums(const int* x, int rows, int* sums) {
  __shared__ int stage[2][64];
  int t = threadIdx.x, sum = 0;
  __pipeline_memcpy_async(&stage[0][t], &x[t], sizeof(int));
  __pipeline_commit();
  for (int row = 0; row < rows; row++) {
    if (row + 1 < rows) {
      __pipeline_memcpy_async(&stage[(row + 1) % 2][t], &x[(row + 1) * 64 + t], sizeof(int));
      __pipeline_commit();
    }
#ifndef FAULTY
    // An empty group pushes the last real one out of flight.
    else __pipeline_commit();
#endif
    __pipeline_wait_prior(1);
    sum += stage[row % 2][t];
  }
  sums[t] = sum;
}
