__device__ float warp_sum(float v) {
  for (int step = 16; step > 0; step /= 2) v += __shfl_xor_sync(~0u, v, step);
  return v;
}

__device__ float block_sum(float v, float* partial) {
  v = warp_sum(v);
  int lane = threadIdx.x % 32;
  if (lane == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  return warp_sum(lane < blockDim.x / 32 ? partial[lane] : 0.0f);
}

__global__ void layer_norm(const float* x, float* y) {
  __shared__ float partial[32];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float centred = x[i] - block_sum(x[i], partial) / blockDim.x;
#ifndef FAULTY
  __syncthreads();
#endif
  y[i] = centred * rsqrtf(block_sum(centred * centred, partial) / blockDim.x + 1e-5f);
}
