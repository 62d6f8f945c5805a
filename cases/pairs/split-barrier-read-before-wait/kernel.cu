#include <cuda/barrier>

__global__ void differences(const int* x, int* y) {
  __shared__ int staged[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> filled;
  if (threadIdx.x == 0) init(&filled, blockDim.x);
  __syncthreads();

  int i = blockIdx.x * blockDim.x + threadIdx.x;
  staged[threadIdx.x] = x[i];
  auto token = filled.arrive();
#ifdef FAULTY
  int next = staged[(threadIdx.x + 1) % 64];
  filled.wait(cuda::std::move(token));
#else
  filled.wait(cuda::std::move(token));
  int next = staged[(threadIdx.x + 1) % 64];
#endif
  y[i] = next - x[i];
}
