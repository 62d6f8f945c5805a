__global__ void pack_int4(const unsigned char* x, int n, unsigned char* packed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
#ifdef FAULTY
  packed[i / 2] |= x[i] << (i % 2 * 4);
#else
  if (i % 2 == 0) packed[i / 2] |= x[i] | (i + 1 < n ? x[i + 1] << 4 : 0);
#endif
}
