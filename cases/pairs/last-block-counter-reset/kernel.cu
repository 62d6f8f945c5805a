// The block that finishes last adds the partial sums, and resets the counter with a plain store.
__global__ void sum(const int* x, int n, volatile int* partial, unsigned* finished, int* total) {
  __shared__ int block_sum;
  __shared__ bool is_last;
  if (threadIdx.x == 0) block_sum = 0;
  __syncthreads();
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    atomicAdd(&block_sum, x[i]);
  __syncthreads();
  if (threadIdx.x == 0) {
    partial[blockIdx.x] = block_sum;
    __threadfence();
    is_last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
  }
  __syncthreads();
  if (is_last)
    for (int b = threadIdx.x; b < gridDim.x; b += blockDim.x) atomicAdd(total, partial[b]);
#ifdef FAULTY
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *finished = 0;
#else
  if (is_last && threadIdx.x == 0) *finished = 0;
#endif
}
