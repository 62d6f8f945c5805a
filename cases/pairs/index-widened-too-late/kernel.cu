__global__ void invert(unsigned char* pixels, size_t n) {
#ifdef FAULTY
  size_t i = blockIdx.x * blockDim.x + threadIdx.x;
#else
  size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
#endif
  if (i < n) pixels[i] = 255 - pixels[i];
}
