__global__ void count_positive(const float* x, int* count) {
  __shared__ __align__(4) unsigned char positive[128];
  positive[threadIdx.x] = x[blockIdx.x * 128 + threadIdx.x] > 0;
#ifdef FAULTY
  __syncwarp();
#else
  __syncthreads();
#endif
  if (threadIdx.x < 32) {
    unsigned four = reinterpret_cast<unsigned*>(positive)[threadIdx.x];
    atomicAdd(count, __popc(four));
  }
}
