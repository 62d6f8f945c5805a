void reference(const int* x, int n, int* total) {
  for (int i = 0; i < n; i++) *total += x[i];
}
