__device__ void increment(unsigned short* bins, int bin) {
#ifdef FAULTY
  atomicAdd(reinterpret_cast<unsigned*>(bins) + bin / 2, 1u << (bin % 2 * 16));
#else
  unsigned short guess, found = bins[bin];
  do {
    guess = found;
    found = atomicCAS(&bins[bin], guess, (unsigned short)(guess + 1));
  } while (found != guess);
#endif
}

__global__ void histogram(const int* bin_of, int n, unsigned short* bins) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) increment(bins, bin_of[i]);
}
