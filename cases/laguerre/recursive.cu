// Faulty twins of `laguerre`: the same recurrence, by recursion. Each call takes a stack frame,
// and a thread has 1,024 bytes of stack unless the host asks for more.

#include "laguerre.cu"

__device__ __noinline__ Term<float> recurse_once(int n, float alpha, float x) {
    if (n == 0) return {1, 1};
    return next_term(recurse_once(n - 1, alpha, x), n, alpha, x);
}

// The definition, word for word. It also takes time exponential in n.
__device__ __noinline__ float recurse_twice(int n, float alpha, float x) {
    if (n == 0) return 1;
    if (n == 1) return 1 + alpha - x;
    float last = recurse_twice(n - 1, alpha, x);
    float before = recurse_twice(n - 2, alpha, x);
    return ((2 * n - 1 + alpha - x) * last - (n - 1 + alpha) * before) / n;
}

__global__ void singly_recursive(int count, int degree, float alpha, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = recurse_once(degree, alpha, x[i]).value;
}

__global__ void doubly_recursive(int count, int degree, float alpha, const float* x, float* y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] = recurse_twice(degree, alpha, x[i]);
}
