constexpr int VACANT = 0;

__global__ void contains(const int* table, int slots, const int* keys, bool* found) {
  int key = keys[threadIdx.x], slot = key % slots;
#ifdef FAULTY
  while (table[slot] != key && table[slot] != VACANT) slot = (slot + 1) % slots;
#else
  for (int tried = 0; tried < slots && table[slot] != key && table[slot] != VACANT; tried++)
    slot = (slot + 1) % slots;
#endif
  found[threadIdx.x] = table[slot] == key;
}
