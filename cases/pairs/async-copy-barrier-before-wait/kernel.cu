#include <cuda_pipeline_primitives.h>

__global__ void reverse_tiles(const float4* x, float4* y) {
  __shared__ float4 tile[64];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  __pipeline_memcpy_async(&tile[threadIdx.x], &x[i], sizeof(float4));
  __pipeline_commit();
#ifdef FAULTY
  __syncthreads();
  __pipeline_wait_prior(0);
#else
  __pipeline_wait_prior(0);
  __syncthreads();
#endif
  y[i] = tile[63 - threadIdx.x];
}
