__device__ int root_of(const volatile int* parent, int v) {
  for (int up = parent[v]; up != v; up = parent[v]) v = up;
  return v;
}

__global__ void separate(int* parent, int n) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v < n) parent[v] = v;
}

__global__ void join(const int* from, const int* to, int edges, int* parent) {
  int e = blockIdx.x * blockDim.x + threadIdx.x;
  if (e >= edges) return;
  for (;;) {
    int a = root_of(parent, from[e]), b = root_of(parent, to[e]);
    if (a == b) return;
#ifdef FAULTY
    *(volatile int*)&parent[max(a, b)] = min(a, b);
    return;
#else
    if (atomicCAS(&parent[max(a, b)], max(a, b), min(a, b)) == max(a, b)) return;
#endif
  }
}

__global__ void label(const int* parent, int n, int* component) {
  int v = blockIdx.x * blockDim.x + threadIdx.x;
  if (v < n) component[v] = root_of(parent, v);
}
