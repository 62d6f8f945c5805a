#include <cooperative_groups.h>

// A cellular automaton on a ring, in place.
__global__ void evolve(unsigned* cells, int steps) {
  auto grid = cooperative_groups::this_grid();
  int i = grid.thread_rank(), n = grid.size();
  for (int step = 0; step < steps; step++) {
    unsigned next = cells[(i + 1) % n] ^ cells[(i + n - 1) % n];
#ifdef FAULTY
    __syncthreads();
#else
    grid.sync();
#endif
    cells[i] = next;
    grid.sync();
  }
}
