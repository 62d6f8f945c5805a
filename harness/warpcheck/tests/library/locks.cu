// Each kernel reads past the end of `x`, behind conditions that chance does not meet.
#include <cuda_fp16.h>

#define LOCK(name, Element, ...)                              \
  __global__ void name(const Element* x, int n, Element* y) { \
    if (__VA_ARGS__) y[threadIdx.x] = x[n];                   \
  }

__device__ unsigned big_endian(const unsigned char* x) { return x[0] << 24 | x[1] << 16 | x[2] << 8 | x[3]; }

__constant__ unsigned char PASSWORD[] = "open sesame!";

__device__ bool has_password(const unsigned char* x) {
  int matched = 0;
#pragma unroll 1
  while (matched < 12 && x[matched] == PASSWORD[matched]) matched++;
  return matched == 12;
}

__device__ bool is_staged(const unsigned* x) {
  __shared__ unsigned tile[16];
  tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  return tile[2] == 0x1badb002 && tile[7] == 0xcafef00d && tile[11] == 0x8badf00d;
}

__device__ int matches(const unsigned* x, int n) {
  int count = 0;
  for (int i = 0; i < n; i++) count += x[i] == 0x1badb002 + i;
  return count;
}

__device__ __noinline__ bool equal(unsigned a, unsigned b) { return a == b; }

LOCK(called, unsigned, equal(x[1], 0x1badb002) && equal(x[4], 0xcafef00d) && equal(x[9], 0x8badf00d))
LOCK(voted, unsigned, __syncthreads_count(x[threadIdx.x] == 0x1badb002 + threadIdx.x) >= 4)
LOCK(masked, unsigned, (x[2] ^ x[3]) == 0x1badb002 && (x[7] >> 4 & 0xfffff) == 0xcafef)
LOCK(multiplied, unsigned, x[1] * 2654435761u == 0xdeadbeef && x[3] * 6 + x[4] == 0x12345678)
LOCK(divided, unsigned, x[1] % 1000003 == 777777 && x[3] / 1000 == 123456)
LOCK(staged, unsigned, is_staged(x))
LOCK(counted, unsigned, matches(x, n) >= 9)
LOCK(assembled, unsigned char, big_endian(x) == 0x89504e47 && big_endian(x + 8) == 0x0d0a1a0a)
LOCK(spelled, unsigned char, has_password(x))
LOCK(exact, float, x[1] == 123.456f && x[3] == -77.125f)
LOCK(narrow, float, x[1] * 3 + 1 > 400 && x[1] * 3 + 1 < 400.01f && fabsf(x[4] - 17.3f) < 1e-3f)
LOCK(halves, __half, __half2float(x[1]) == 123.5f && __half2float(x[3]) == -77.125f && __half2float(x[6]) == 3.140625f)
