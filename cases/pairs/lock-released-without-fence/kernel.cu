// Each block merges its own range into `range`, under a lock.
__global__ void merge_ranges(const int* low, const int* high, int* lock, int* range) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
  range[0] = min(range[0], low[blockIdx.x]);
  range[1] = max(range[1], high[blockIdx.x]);
#ifndef FAULTY
  __threadfence();
#endif
  atomicExch(lock, 0);
}
