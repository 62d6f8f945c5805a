__global__ void clear(int* total) { *total = 0; }

__global__ void sum(const int* x, int n, int* total) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
#ifdef FAULTY
  if (i == 0) *total = 0;
  __syncthreads();
#endif
  if (i < n) atomicAdd(total, x[i]);
}
