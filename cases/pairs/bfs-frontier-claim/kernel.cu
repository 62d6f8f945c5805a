// One level of a breadth-first search. An unvisited vertex has level -1.
__global__ void expand(const int* first_edge, const int* target, const int* frontier, int width,
                       int* level, int* next, int* next_width) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= width) return;
  int v = frontier[i];
  for (int e = first_edge[v]; e < first_edge[v + 1]; e++) {
    int w = target[e];
#ifdef FAULTY
    if (level[w] != -1) continue;
    level[w] = 1;
#else
    if (atomicCAS(&level[w], -1, 1) != -1) continue;
#endif
    next[atomicAdd(next_width, 1)] = w;
  }
}
