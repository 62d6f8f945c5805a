// One block for each candidate. `best` holds the index and then the score.
__global__ void argmax(const unsigned* score, unsigned* best) {
  unsigned i = blockIdx.x;
#ifdef FAULTY
  if (atomicMax(&best[1], score[i]) < score[i]) atomicExch(&best[0], i);
#else
  atomicMax(reinterpret_cast<unsigned long long*>(best), (unsigned long long)score[i] << 32 | i);
#endif
}
