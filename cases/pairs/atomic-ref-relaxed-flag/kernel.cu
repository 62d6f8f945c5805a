#include <cuda/atomic>

#ifdef FAULTY
constexpr auto POLL = cuda::memory_order_relaxed;
#else
constexpr auto POLL = cuda::memory_order_acquire;
#endif

// The first block to start publishes a scale for the others.
__global__ void scale_by_first(const float* x, int* tickets, int* flag, float* scale, float* y) {
  cuda::atomic_ref<int, cuda::thread_scope_device> published(*flag);
  if (threadIdx.x == 0 && atomicAdd(tickets, 1) == 0) {
    *scale = 1.0f / x[0];
    published.store(1, cuda::memory_order_release);
  }
  while (!published.load(POLL)) {}
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = x[i] * *scale;
}
