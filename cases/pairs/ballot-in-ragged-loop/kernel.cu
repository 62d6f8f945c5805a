__global__ void count_positive(const float* x, int n, int* count) {
  __shared__ int per_warp[2];
  int found = 0;
#ifdef FAULTY
  for (int i = threadIdx.x; i < n; i += 64) found += __popc(__ballot_sync(~0u, x[i] > 0));
#else
  for (int start = 0; start < n; start += 64) {
    int i = start + threadIdx.x;
    found += __popc(__ballot_sync(~0u, i < n && x[i] > 0));
  }
#endif
  if (threadIdx.x % 32 == 0) per_warp[threadIdx.x / 32] = found;
  __syncthreads();
  if (threadIdx.x == 0) *count = per_warp[0] + per_warp[1];
}
