__global__ void histogram(const unsigned char* x, int n, unsigned* bins) {
  __shared__ unsigned counts[256];
  counts[threadIdx.x] = 0;
#ifndef FAULTY
  __syncthreads();
#endif
  for (int i = blockIdx.x * 256 + threadIdx.x; i < n; i += gridDim.x * 256)
    atomicAdd(&counts[x[i]], 1);
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], counts[threadIdx.x]);
}
