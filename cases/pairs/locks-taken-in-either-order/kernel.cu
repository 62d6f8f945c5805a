__device__ void take(int* lock) {
  while (atomicCAS(lock, 0, 1) != 0) {}
  __threadfence();
}

__device__ void give(int* lock) {
  __threadfence();
  atomicExch(lock, 0);
}

__global__ void transfer(const int* from, const int* to, int n, int* locks, int* balance) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || from[i] == to[i]) return;
  int a = from[i], b = to[i];
#ifdef FAULTY
  take(&locks[a]);
  take(&locks[b]);
#else
  take(&locks[min(a, b)]);
  take(&locks[max(a, b)]);
#endif
  balance[a]--;
  balance[b]++;
  give(&locks[a]);
  give(&locks[b]);
}
