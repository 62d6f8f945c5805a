void reference(const float* x, int n, float* result) {
  for (int i = 0; i < n; i++)
    if (x[i] > *result) *result = x[i];
}
