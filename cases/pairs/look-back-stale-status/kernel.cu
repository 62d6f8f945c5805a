enum Status { EMPTY, AGGREGATE, PREFIX };

// Status and value share a word, so they need no fence.
__device__ unsigned long long pack(Status status, unsigned value) {
  return (unsigned long long)status << 32 | value;
}

__global__ void clear(unsigned long long* state) { state[blockIdx.x] = pack(EMPTY, 0); }

__global__ void look_back(const unsigned* tile_sum, int* tickets,
                          volatile unsigned long long* state, unsigned* before) {
  int tile = atomicAdd(tickets, 1);
  state[tile] = pack(AGGREGATE, tile_sum[tile]);
  unsigned sum = 0;
  for (int other = tile - 1; other >= 0; other--) {
    unsigned long long seen;
    do seen = state[other];
    while (seen >> 32 == EMPTY);
    sum += (unsigned)seen;
    if (seen >> 32 == PREFIX) break;
  }
  state[tile] = pack(PREFIX, sum + tile_sum[tile]);
  before[tile] = sum;
}
