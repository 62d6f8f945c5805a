void reference(const int* expert_of, int tokens, int* counts) {
  for (int i = 0; i < tokens; i++) counts[expert_of[i]]++;
}
