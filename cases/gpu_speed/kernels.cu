__global__ void axpy(int n, const float *x, float *y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += 2 * x[i];
}

// Stores to y[index], for as long as *repeat is not 0.
__global__ void store(float *y, int index, const volatile int *repeat) {
  do y[index] = 1;
  while (*repeat);
}

__global__ void matmul(int n, const float *a, const float *b, float *c) {
  __shared__ float A[16][16], B[16][16];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, col = blockIdx.x * 16 + x;
  float sum = 0;
  for (int k = 0; k < n; k += 16) {
    A[y][x] = a[row * n + k + x];
    B[y][x] = b[(k + y) * n + col];
    __syncthreads();
    for (int j = 0; j < 16; j++) sum += A[y][j] * B[j][x];
    __syncthreads();
  }
  c[row * n + col] = sum;
}
