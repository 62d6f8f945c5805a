constexpr int STATE = 80;

#ifdef FAULTY
__global__ void mix(unsigned* x, int rounds) {
#else
__global__ void __launch_bounds__(1024) mix(unsigned* x, int rounds) {
#endif
  unsigned state[STATE];
#pragma unroll
  for (int i = 0; i < STATE; i++) state[i] = x[threadIdx.x] + i;
  for (int round = 0; round < rounds; round++) {
#pragma unroll
    for (int i = 0; i < STATE; i++) state[i] = state[i] * state[(i + 7) % STATE] + 1;
  }
  x[threadIdx.x] = state[0];
}
