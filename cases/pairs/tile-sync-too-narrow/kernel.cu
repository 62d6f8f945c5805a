#include <cooperative_groups.h>
namespace cg = cooperative_groups;

#ifdef FAULTY
constexpr int TILE = 8;
#else
constexpr int TILE = 16;
#endif

__global__ void reverse_sixteens(const int* x, int* y) {
  __shared__ int staged[64];
  auto tile = cg::tiled_partition<TILE>(cg::this_thread_block());
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  staged[threadIdx.x] = x[i];
  tile.sync();
  y[i] = staged[threadIdx.x ^ 15];
}
