// A running total over tiles. Tickets make sure that the tile before has started.
__global__ void chain(const int* tile_sum, int* tickets, volatile int* ready, int* running) {
  if (threadIdx.x != 0) return;
  int tile = atomicAdd(tickets, 1);
  int before = 0;
  if (tile > 0) {
    while (!ready[tile - 1]) {}
    __threadfence();
    before = running[tile - 1];
  }
  running[tile] = before + tile_sum[tile];
#ifdef FAULTY
  ready[tile] = 1;
  __threadfence();
#else
  __threadfence();
  ready[tile] = 1;
#endif
}
