__global__ void read_cache(const long long* slot_of, const float* cache, float* keys) {
  long long slot = slot_of[blockIdx.x];
  float* key = &keys[blockIdx.x * 32 + threadIdx.x];
#ifndef FAULTY
  if (slot < 0) {
    *key = 0;
    return;
  }
#endif
  unsigned offset = slot * 32 + threadIdx.x;
  *key = cache[offset];
}
