#include <cuda/barrier>

__global__ void reverse(int* x, int n) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> loaded;
  if (threadIdx.x == 0) init(&loaded, blockDim.x);
  __syncthreads();
  if (threadIdx.x >= n) {
#ifndef FAULTY
    loaded.arrive_and_drop();
#endif
    return;
  }
  int value = x[n - 1 - threadIdx.x];
  loaded.arrive_and_wait();
  x[threadIdx.x] = value;
}
