__device__ float warp_max(float v) {
  for (int step = 16; step > 0; step /= 2) v = fmaxf(v, __shfl_xor_sync(~0u, v, step));
  return v;
}

__global__ void block_max(const float* x, float* result) {
  __shared__ float partial[32];
  float v = warp_max(x[threadIdx.x]);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  float mine = partial[threadIdx.x];
#ifndef FAULTY
  mine = fminf(mine, threadIdx.x < blockDim.x / 32 ? INFINITY : -INFINITY);
#endif
  mine = warp_max(mine);
  if (threadIdx.x == 0) *result = mine;
}
