__device__ void fence() {
#ifdef FAULTY
  __threadfence_block();
#else
  __threadfence();
#endif
}

// Split-K accumulation: thread 0 holds the lock for its whole block.
__global__ void accumulate(const int* part, int* lock, int* total) {
  if (threadIdx.x == 0) {
    while (atomicCAS(lock, 0, 1) != 0) {}
    fence();
  }
  __syncthreads();
  total[threadIdx.x] += part[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 0) {
    fence();
    atomicExch(lock, 0);
  }
}
