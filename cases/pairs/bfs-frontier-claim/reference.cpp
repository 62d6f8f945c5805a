#include <algorithm>

void reference(const int* first_edge, const int* target, const int* frontier, int width, int* level,
               int* next, int* next_width) {
  for (int i = 0; i < width; i++)
    for (int e = first_edge[frontier[i]]; e < first_edge[frontier[i] + 1]; e++)
      if (level[target[e]] == -1) {
        level[target[e]] = 1;
        next[(*next_width)++] = target[e];
      }
}

void normalize(const int*, const int*, const int*, int, int*, int* next, int* next_width) {
  std::sort(next, next + *next_width);
}
