__global__ void split_sums(const int* x, int n, int* partial) {
  int share = (n + gridDim.x - 1) / gridDim.x, start = blockIdx.x * share;
#ifdef FAULTY
  if (start >= n) return;
#endif
  int sum = 0;
  for (int i = start + threadIdx.x; i < min(n, start + share); i += 32) sum += x[i];
  sum = __reduce_add_sync(~0u, sum);
  if (threadIdx.x == 0) partial[blockIdx.x] = sum;
}

__global__ void combine(const int* partial, int splits, int* total) {
  int sum = 0;
  for (int s = 0; s < splits; s++) sum += partial[s];
  *total = sum;
}
