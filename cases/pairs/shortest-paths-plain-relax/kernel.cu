constexpr int FAR = 1 << 30;

// Bellman-Ford from vertex 0, in one block.
__global__ void shortest_paths(const int* from, const int* to, const int* weight, int edges, int n,
                               int* distance) {
  for (int v = threadIdx.x; v < n; v += blockDim.x) distance[v] = v == 0 ? 0 : FAR;
  __syncthreads();
  bool changed;
  do {
    changed = false;
    for (int e = threadIdx.x; e < edges; e += blockDim.x) {
      int offer = *(volatile int*)&distance[from[e]] + weight[e];
#ifdef FAULTY
      if (offer < distance[to[e]]) {
        distance[to[e]] = offer;
        changed = true;
      }
#else
      changed |= offer < atomicMin(&distance[to[e]], offer);
#endif
    }
  } while (__syncthreads_or(changed));
}
