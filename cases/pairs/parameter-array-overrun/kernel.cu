struct Shape {
  int rank;
  int extent[3];
};

__global__ void digit_sums(const __grid_constant__ Shape shape, int* sums) {
  int rest = threadIdx.x, sum = 0;
#ifdef FAULTY
  for (int d = shape.rank; d >= 0; d--) {
#else
  for (int d = shape.rank - 1; d >= 0; d--) {
#endif
    int extent = shape.extent[d];
    sum += rest % extent;
    rest /= extent;
  }
  sums[threadIdx.x] = sum;
}
