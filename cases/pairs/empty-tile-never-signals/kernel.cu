__global__ void offsets(const int* count, int* tickets, volatile int* end_of) {
  int tile = atomicAdd(tickets, 1);
#ifdef FAULTY
  if (count[tile] == 0) return;
#endif
  int start = 0;
  if (tile > 0)
    while ((start = end_of[tile - 1]) < 0) __nanosleep(20);
  end_of[tile] = start + count[tile];
}
