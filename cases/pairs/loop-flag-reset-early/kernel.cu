// Odd-even transposition sort of 128 keys.
__global__ void sort(int* keys) {
  __shared__ bool swapped;
  do {
#ifndef FAULTY
    __syncthreads();
#endif
    if (threadIdx.x == 0) swapped = false;
    __syncthreads();
    for (int phase = 0; phase < 2; phase++) {
      int i = 2 * threadIdx.x + phase;
      if (i + 1 < 128 && keys[i] > keys[i + 1]) {
        int larger = keys[i];
        keys[i] = keys[i + 1];
        keys[i + 1] = larger;
        swapped = true;
      }
      __syncthreads();
    }
  } while (swapped);
}
