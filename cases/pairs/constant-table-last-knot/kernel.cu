constexpr int KNOTS = 5;
__constant__ float curve[KNOTS] = {0.0f, 0.1f, 0.4f, 0.8f, 1.0f};

__global__ void tone_map(const float* x, int n, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float position = x[i] * (KNOTS - 1);
#ifdef FAULTY
  int knot = position;
#else
  int knot = min((int)position, KNOTS - 2);
#endif
  float weight = position - knot;
  y[i] = (1 - weight) * curve[knot] + weight * curve[knot + 1];
}
