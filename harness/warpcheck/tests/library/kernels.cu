#include <cstdio>

#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)

__global__ void saxpy(int n, float a, const float* x, float* y) {
  const int i = INDEX;
  if (i < n) y[i] = a * x[i] + y[i];
}

template <typename T>
__global__ void fill(T* y, T value, int last) {
  const int i = INDEX;
  if (i <= last) y[i] = value;
}

struct Point { float x, y; };
struct Cloud { const Point* points; int count; };

__global__ void shift(Cloud cloud, Point by, Point* moved) {
  const int i = INDEX;
  if (i < cloud.count) moved[i] = {cloud.points[i].x + by.x, cloud.points[i].y + by.y};
}

__global__ void total(const float* x, int n, float* sum) {
  if (INDEX < n) atomicAdd(sum, x[INDEX]);
}

__global__ void enqueue(int n, int* count, int* queue) {
  if (INDEX < n) queue[atomicAdd(count, 1)] = INDEX;
}

__global__ void last_one_wins(int* flag) { *flag = threadIdx.x; }

__constant__ int weights[4];

__global__ void weigh(const int* bias, int* y) {
  y[threadIdx.x] = weights[threadIdx.x] + (bias ? bias[threadIdx.x] : 0);
}

__global__ void __launch_bounds__(64) bounded() {}

__global__ void chatty(int* y, int n) {
  printf("n is %d\n", n);
  y[n] = 0;
}

// The optimizer keeps `window` in registers, and drops the store past its end.
__global__ void window_sum(const int* x, int* y) {
  int window[4];
#pragma unroll
  for (int k = 0; k <= 4; ++k) window[k] = x[k];
  *y = window[0] + window[1] + window[2] + window[3];
}

__global__ void spin(unsigned n, unsigned* y) {
  unsigned state = 1;
  for (unsigned k = 0; k < n; ++k) state = state * state + k;
  *y = state;
}

__global__ void which_build(int* y) {
#ifdef OTHER
  *y = 2;
#else
  *y = 1;
#endif
}

__global__ void locked(const unsigned* x, int n, unsigned* y) {
  if (n > 5 && x[1] == 0x1badb002u) {
    if (x[3] == 0xfeedc0deu) {
      if (x[4] == 0x8badf00du) {
        *y = x[n];
      }
    }
  }
}

__global__ void greedy(volatile float* y) {
  float held[100];
  y += 100 * threadIdx.x;
#pragma unroll
  for (int i = 0; i < 100; i++) held[i] = y[i];
#pragma unroll
  for (int i = 0; i < 100; i++) y[i] = held[99 - i];
}
