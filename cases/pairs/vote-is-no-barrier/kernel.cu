// Moves each warp's positive values to its front, and pads with zeros.
__global__ void compact(const int* x, int* y) {
  __shared__ int kept[32];
  int lane = threadIdx.x, value = x[blockIdx.x * 32 + lane];
  unsigned keepers = __ballot_sync(~0u, value > 0);
  if (value > 0) kept[__popc(keepers & ((1u << lane) - 1))] = value;
#ifdef FAULTY
  if (!__any_sync(~0u, value > 0)) keepers = 0;
#else
  __syncwarp();
#endif
  y[blockIdx.x * 32 + lane] = lane < __popc(keepers) ? kept[lane] : 0;
}
