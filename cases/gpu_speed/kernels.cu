#include "../bench/kernels.cu"

// Stores to y[index], for as long as *repeat is not 0.
__global__ void store(float *y, int index, const volatile int *repeat) {
  do y[index] = 1;
  while (*repeat);
}
