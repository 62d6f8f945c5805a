#include <cub/block/block_reduce.cuh>

__global__ void tile_sums(const int* x, int tiles, int* sums) {
  using Reduce = cub::BlockReduce<int, 128>;
  __shared__ Reduce::TempStorage storage;
  for (int tile = 0; tile < tiles; tile++) {
    int sum = Reduce(storage).Sum(x[tile * 128 + threadIdx.x]);
    if (threadIdx.x == 0) sums[tile] = sum;
#ifndef FAULTY
    __syncthreads();
#endif
  }
}
