__global__ void mean(const int* x, int* total, unsigned* finished, int* result) {
  atomicAdd(total, x[blockIdx.x]);
#ifdef FAULTY
  if (blockIdx.x != gridDim.x - 1) return;
#else
  __threadfence();
  if (atomicAdd(finished, 1) != gridDim.x - 1) return;
  __threadfence();
#endif
  *result = *total / gridDim.x;
}
