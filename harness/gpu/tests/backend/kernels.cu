// The mock driver compiles this file too, as host code.
#include <cassert>
#include <cstdio>
#include <cstdlib>

#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__constant__ int taps[4] = {1, 2, 3, 4};
__device__ int ticket = 7;

KERNEL copy(int count, int shift, const unsigned char *x, unsigned char *y) {
  for (int i = INDEX; i < count; i += gridDim.x * blockDim.x) y[i + shift] = x[i + shift];
}

KERNEL store(int *y, long long index, int value) { y[index] = value; }

KERNEL load(const int *x, long long index, int *y) { *y = x[index]; }

KERNEL sum_taps(int *y) { *y = taps[0] + taps[1] + taps[2] + taps[3]; }

KERNEL take_ticket(int *y) { *y = ticket++; }

KERNEL address_of(const char *x, unsigned long long *y) { *y = (unsigned long long)x; }

KERNEL spin(const volatile int *flag) {
  while (*flag) {}
}

KERNEL say(int value) { printf("value %d\n", value); }

KERNEL insist(int value) { assert(value != 0); }

KERNEL leak(int *y) { *y = malloc(4 << 20) != nullptr; }

#ifdef __CUDACC__
#include <cooperative_groups.h>

template <int value> __global__ void instance(int *y) { *y = value; }

KERNEL give_up() { __trap(); }

KERNEL misalign(char *x, int at) { *(int *)(x + at) = 1; }

KERNEL last_shared_word(int words, int *y) {
  extern __shared__ volatile int tile[];
  tile[words - 1] = 5;
  *y = tile[words - 1];
}

KERNEL count_blocks(int *count, int *seen) {
  atomicAdd(count, 1);
  cooperative_groups::this_grid().sync();
  seen[blockIdx.x] = *(volatile int *)count;
}

extern "C" __device__ __noinline__ int descend(int depth, volatile int *y) {
  if (depth == 0) return 0;
  int below = descend(depth - 1, y);
  *y = below;
  return *y + 1;
}

KERNEL recurse(int depth, int *y) { *y = descend(depth, y); }
#endif
