__global__ void swap_pairs(double* x, int pairs, int staged_pairs) {
  extern __shared__ double staged[];
  for (int start = 0; start < pairs; start += staged_pairs) {
    int count = 2 * min(staged_pairs, pairs - start);
    for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = x[2 * start + i];
    __syncthreads();
    for (int i = threadIdx.x; i < count; i += blockDim.x) x[2 * start + i] = staged[i ^ 1];
    __syncthreads();
  }
}
