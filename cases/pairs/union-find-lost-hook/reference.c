void reference(const int* from, const int* to, int edges, int n, int* parent, int* component) {
  for (int v = 0; v < n; v++) component[v] = v;
  for (int e = 0; e < edges; e++) {
    int a = component[from[e]], b = component[to[e]];
    for (int v = 0; v < n; v++)
      if (component[v] == a || component[v] == b) component[v] = a < b ? a : b;
  }
}
