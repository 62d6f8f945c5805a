__global__ void collect(const int* x, int n, int capacity, int* size, int* queue) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || x[i] <= 0) return;
#ifdef FAULTY
  if (atomicAdd(size, 0) < capacity) queue[atomicAdd(size, 1)] = i;
#else
  int slot = atomicAdd(size, 1);
  if (slot < capacity) queue[slot] = i;
#endif
}
