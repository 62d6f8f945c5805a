// Faults that small random inputs never show.

__global__ void locked(const unsigned* x, int n, unsigned* y) {
  if (x[2] == 0x1badb002 && x[7] == 0xcafef00d && x[11] == 0x8badf00d) *y = x[n];
}

__global__ void copy_rows(const float* x, float* y, int rows, int cols) {
  int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (col < cols) y[row * cols + col] = x[row * cols + col];
}
