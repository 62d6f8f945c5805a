__global__ void square_and_reverse(const float* x, float* squares, float* y) {
  squares[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x];
  __syncthreads();
#ifdef FAULTY
  y[threadIdx.x] = __ldg(&squares[63 - threadIdx.x]);
#else
  y[threadIdx.x] = squares[63 - threadIdx.x];
#endif
}
