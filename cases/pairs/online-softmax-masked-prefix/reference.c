#include <math.h>

void reference(const float* scores, int width, float* y) {
  for (int row = 0; row < 4; row++) {
    double sum = 0;
    for (int c = 0; c < width; c++) sum += exp(scores[row * width + c]);
    y[row] = log(sum);
  }
}
