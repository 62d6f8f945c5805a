__global__ void bucketize(const int* edges, int count, const int* x, int n, int* bucket) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  int low = 0, high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (edges[middle] >= x[i]) high = middle;
#ifdef FAULTY
    else low = middle;
#else
    else low = middle + 1;
#endif
  }
  bucket[i] = low;
}
