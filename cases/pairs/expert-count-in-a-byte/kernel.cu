#ifdef FAULTY
using Count = unsigned char;
#else
using Count = int;
#endif

__global__ void tokens_per_expert(const int* expert_of, int tokens, int* counts) {
  Count count = 0;
  for (int i = 0; i < tokens; i++) count += expert_of[i] == threadIdx.x;
  counts[threadIdx.x] = count;
}
