// The loop of the `laguerre` kernel as scalar C. Prints CPU seconds for one input.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ELEMENTS = 32768, INPUTS = 100 };
float x[ELEMENTS];
volatile float y[ELEMENTS];
volatile int degree = 30;

int main(void) {
  for (int i = 0; i < ELEMENTS; i++) x[i] = (float)rand() / RAND_MAX;
  const clock_t start = clock();
  for (int input = 0; input < INPUTS; input++) {
    const int n = degree;
    for (int i = 0; i < ELEMENTS; i++) {
      float p = 1, q = 0;
      for (int k = 1; k <= n; k++) {
        const float next = ((2 * k + 2 - x[i]) * p - (k + 2) * q) / k;
        q = p;
        p = next;
      }
      y[i] = p;
    }
  }
  printf("%g\n", (double)(clock() - start) / CLOCKS_PER_SEC / INPUTS);
}
