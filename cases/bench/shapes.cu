// Shapes of work that a warp-at-a-time interpreter finds hard.
#include <cuda_fp16.h>
#include <mma.h>

#define I (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void divergent(int n, const unsigned* x, unsigned* y) {
  if (I >= n) return;
  unsigned v = x[I], steps = 0;
  for (; v > 1; steps++) {
    if (v & 1) v = 3 * v + 1; else v >>= __ffs(v) - 1;
  }
  y[I] = steps;
}

__device__ unsigned fibonacci(unsigned k) { return k < 2 ? k : fibonacci(k - 1) + fibonacci(k - 2); }

__global__ void recursive(int n, const unsigned* x, unsigned* y) {
  if (I < n) y[I] = fibonacci(x[I] % 8);
}

__global__ void local_sort(int n, const unsigned* x, unsigned* y) {
  if (I >= n) return;
  unsigned kept[16];
  for (int i = 0; i < 16; i++) {
    unsigned v = x[(I + i) % n];
    int at = i;
    for (; at > 0 && kept[at - 1] > v; at--) kept[at] = kept[at - 1];
    kept[at] = v;
  }
  y[I] = kept[8];
}

__global__ void scattered_atomics(int n, const unsigned* x, unsigned* y) {
  if (I < n) atomicAdd(&y[x[I] % n], 1u);
}

__global__ void gather(int n, const unsigned* x, unsigned* y) {
  if (I < n) y[I] = x[x[I] % n];
}

__global__ void bytes(int n, const unsigned* x, unsigned* y) {
  if (I >= n) return;
  auto from = reinterpret_cast<const unsigned char*>(x + I);
  auto to = reinterpret_cast<unsigned char*>(y + I);
  for (int b = 0; b < 4; b++) to[b] = from[3 - b] + 1;
}

__global__ void transpose(int n, const unsigned* x, unsigned* y) {
  __shared__ unsigned tile[16][17];
  const int row = threadIdx.x / 16, col = threadIdx.x % 16;
  tile[row][col] = x[I];
  __syncthreads();
  y[I] = tile[col][row];
}

__global__ void scan(int n, const unsigned* x, unsigned* y) {
  __shared__ unsigned totals[8];
  unsigned v = x[I];
  for (int step = 1; step < 32; step *= 2) {
    const unsigned below = __shfl_up_sync(~0u, v, step);
    if (threadIdx.x % 32 >= step) v += below;
  }
  if (threadIdx.x % 32 == 31) totals[threadIdx.x / 32] = v;
  __syncthreads();
  for (int warp = 0; warp < threadIdx.x / 32; warp++) v += totals[warp];
  y[I] = v;
}

// Each block waits for the one before it.
__global__ void ticket_chain(int n, const unsigned* x, unsigned* y) {
  if (threadIdx.x != 0) return;
  while (atomicAdd(&y[0], 0) != blockIdx.x) {}
  __threadfence();
  y[1] += x[I];
  __threadfence();
  atomicAdd(&y[0], 1);
}

__global__ void half_gelu(int n, const unsigned* x, unsigned* y) {
  if (I >= n) return;
  const __half v = __uint2half_rn(x[I] % 4);
  const __half gate = hrcp(__float2half(1.0f) + hexp(v * __float2half(-1.702f)));
  y[I] = __half_as_ushort(v * gate);
}

// Each warp multiplies a 16 x 16 tile of halves by itself, and keeps one sum for each lane.
__global__ void tensor(int n, const unsigned* x, unsigned* y) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  const __half* tile = reinterpret_cast<const __half*>(x + I / 128 * 128);
  fill_fragment(c, 0.0f);
  load_matrix_sync(a, tile, 16);
  load_matrix_sync(b, tile, 16);
  mma_sync(c, a, b, c);
  y[I] = __float_as_uint(c.x[0]);
}
