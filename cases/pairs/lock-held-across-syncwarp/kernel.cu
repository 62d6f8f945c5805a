__global__ void add_by_key(const int* key, const int* value, int* locks, int* sums) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int k = key[i];
  while (atomicCAS(&locks[k], 0, 1) != 0) {}
  __threadfence();
  sums[k] += value[i];
#ifdef FAULTY
  __syncwarp();
#endif
  __threadfence();
  atomicExch(&locks[k], 0);
}
