__global__ void used_experts(const int* expert_of, bool* used) {
  __shared__ int mark[64];
#ifndef FAULTY
  mark[threadIdx.x] = 0;
  __syncthreads();
#endif
  mark[expert_of[threadIdx.x]] = 1;
  __syncthreads();
  used[threadIdx.x] = mark[threadIdx.x] == 1;
}
