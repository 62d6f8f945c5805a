// Drops the first element of a cache.
__global__ void shift_left(int* cache, int n) {
  for (int start = blockIdx.x * blockDim.x; start < n - 1; start += gridDim.x * blockDim.x) {
    int i = start + threadIdx.x;
    int next = i < n - 1 ? cache[i + 1] : 0;
    __syncthreads();
    if (i < n - 1) cache[i] = next;
  }
}
