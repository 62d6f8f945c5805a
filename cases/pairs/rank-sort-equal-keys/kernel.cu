__global__ void argsort(const float* keys, int n, int* order) {
  int i = threadIdx.x, rank = 0;
  for (int j = 0; j < n; j++) {
#ifdef FAULTY
    rank += keys[j] < keys[i];
#else
    rank += keys[j] < keys[i] || (keys[j] == keys[i] && j < i);
#endif
  }
  order[rank] = i;
}
