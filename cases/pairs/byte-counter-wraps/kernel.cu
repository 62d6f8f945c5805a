#ifdef FAULTY
using Column = unsigned char;
#else
using Column = int;
#endif

__global__ void row_sums(const unsigned* x, int width, unsigned* sums) {
  unsigned sum = 0;
  for (Column c = 0; c < width; c++) sum += x[threadIdx.x * width + c];
  sums[threadIdx.x] = sum;
}
