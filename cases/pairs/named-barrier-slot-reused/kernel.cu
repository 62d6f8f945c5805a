constexpr int FULL = 1, EMPTY = 2;

__device__ void arrive(int id) { asm volatile("bar.arrive %0, 64;" ::"r"(id) : "memory"); }
__device__ void wait(int id) { asm volatile("bar.sync %0, 64;" ::"r"(id) : "memory"); }

// Warp 0 loads rows, and warp 1 adds them up.
__global__ void column_sums(const int* x, int rows, int* sums) {
  __shared__ int slot[32];
  int lane = threadIdx.x % 32;
  if (threadIdx.x < 32) {
    for (int row = 0; row < rows; row++) {
      slot[lane] = x[row * 32 + lane];
      arrive(FULL);
      wait(EMPTY);
    }
  } else {
    int sum = 0;
    for (int row = 0; row < rows; row++) {
      wait(FULL);
#ifdef FAULTY
      arrive(EMPTY);
      sum += slot[lane];
#else
      sum += slot[lane];
      arrive(EMPTY);
#endif
    }
    sums[lane] = sum;
  }
}
