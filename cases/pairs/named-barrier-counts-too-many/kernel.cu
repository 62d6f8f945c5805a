#ifdef FAULTY
constexpr int WORKERS = 96;
#else
constexpr int WORKERS = 64;
#endif

// Two warps reverse a row while the third fetches the bias.
__global__ void reverse_and_add(const int* x, const int* bias, int* y) {
  __shared__ int row[64], reversed[64], offset;
  if (threadIdx.x < 64) {
    row[threadIdx.x] = x[threadIdx.x];
    asm volatile("bar.sync 1, %0;" ::"n"(WORKERS) : "memory");
    reversed[threadIdx.x] = row[63 - threadIdx.x];
  } else if (threadIdx.x == 64) {
    offset = *bias;
  }
  __syncthreads();
  if (threadIdx.x < 64) y[threadIdx.x] = reversed[threadIdx.x] + offset;
}
