// Kernels over a row-major matrix, with each index computed as an `Index`.

template <typename Index>
__global__ void thread_per_element(char* matrix, int rows, int cols) {
  const Index col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (col < cols) matrix[row * cols + col] = 0;
}

template <typename Index>
__global__ void thread_per_row(char* matrix, int rows, int cols) {
  const Index row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row < rows)
    for (Index col = 0; col < cols; col++) matrix[row * cols + col] = col;
}

template <typename Index>
__global__ void grid_stride(char* matrix, int rows, int cols) {
  for (Index row = blockIdx.x; row < rows; row += gridDim.x)
    for (Index col = threadIdx.x; col < cols; col += blockDim.x) matrix[row * cols + col] = 0;
}

// What it loads decides a branch and another address, but not whether the index overflows.
template <typename Index>
__global__ void histogram(const char* matrix, int cols, unsigned* bins) {
  const Index col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y;
  if (col >= cols) return;
  const int value = matrix[row * cols + col];
  if (value >= 0) atomicAdd(&bins[value / 16], 1);
}

// The rest are correct, and tempt a false alarm.

__global__ void mark_rows(char* marks, int rows) {
  if (blockIdx.x < rows) marks[blockIdx.x] = blockIdx.x == rows / 3 + 7;
}

// The mark that ends its search is written by a block that no sample holds.
__global__ void find_mark(const char* marks, int* found) {
  int row = 0;
  while (marks[row] == 0) row++;
  *found = row;
}

// Sums and products wrap on purpose, and offsets of 2^31 and more are unsigned.
__global__ void wrap_on_purpose(const char* bytes, size_t size, unsigned start, int back, char* y) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  char sum = bytes[(thread * 2654435761u + start) % size] + bytes[thread + 5 + back];
  if (size > (3ull << 32)) {
    const char* middle = bytes + (1ull << 32);
    sum += middle[start] + middle[thread * 1000003u % 4096 + 4100000000u - start];
  }
  y[thread] = sum;
}
