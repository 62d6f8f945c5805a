__device__ float identity(float v) { return v; }
__device__ float relu(float v) { return fmaxf(v, 0); }
__device__ float square(float v) { return v * v; }

using Activation = float (*)(float);
#ifdef FAULTY
__device__ Activation activations[3] = {identity, relu};
#else
__device__ Activation activations[3] = {identity, relu, square};
#endif

__global__ void activate(float* x, int which) {
  x[threadIdx.x] = activations[which](x[threadIdx.x]);
}
