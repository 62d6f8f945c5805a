// Reverses up to 256 numbers, with one mistake.
__global__ void reverse(const float* x, float* y, int n) {
    __shared__ float tile[256];
    int t = threadIdx.x;
    tile[t] = x[t];
    y[t] = tile[n - 1 - t];
}
