void reference(const int* from, const int* to, const int* weight, int edges, int n, int* distance) {
  for (int v = 1; v < n; v++) distance[v] = 1 << 30;
  for (int round = 0; round < n; round++)
    for (int e = 0; e < edges; e++)
      if (distance[from[e]] + weight[e] < distance[to[e]])
        distance[to[e]] = distance[from[e]] + weight[e];
}
