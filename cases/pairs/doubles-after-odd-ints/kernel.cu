__global__ void reverse_pairs(int* keys, double* values) {
  extern __shared__ double memory[];
  int n = blockDim.x, t = threadIdx.x;
#ifdef FAULTY
  int* staged_keys = reinterpret_cast<int*>(memory);
  double* staged_values = reinterpret_cast<double*>(staged_keys + n);
#else
  double* staged_values = memory;
  int* staged_keys = reinterpret_cast<int*>(staged_values + n);
#endif
  staged_keys[t] = keys[t];
  staged_values[t] = values[t];
  __syncthreads();
  keys[t] = staged_keys[n - 1 - t];
  values[t] = staged_values[n - 1 - t];
}
