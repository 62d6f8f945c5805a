#ifdef FAULTY
using Byte = signed char;
#else
using Byte = unsigned char;
#endif

__global__ void count_bytes(const Byte* text, int n, int* bins) {
  __shared__ int counts[256];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = threadIdx.x; i < n; i += 256) atomicAdd(&counts[text[i]], 1);
  __syncthreads();
  bins[threadIdx.x] = counts[threadIdx.x];
}
