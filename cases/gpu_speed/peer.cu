// What people write by hand: copy, launch and copy back, on reused buffers. It neither generates
// nor compares. `peer axpy|matmul SECONDS` repeats a case that long, and prints the time of one.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "kernels.cu"

static void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(1);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  const bool is_axpy = strcmp(argv[1], "axpy") == 0;
  const int n = is_axpy ? 1024 : 512;
  std::vector<float> input(is_axpy ? n : n * n, 0.5f), output(input.size());
  const size_t bytes = input.size() * sizeof(float);
  float *a, *b, *c;
  for (float **buffer : {&a, &b, &c}) check(cudaMalloc(buffer, bytes));

  auto run_case = [&] {
    check(cudaMemcpy(a, input.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaMemcpy(b, input.data(), bytes, cudaMemcpyHostToDevice));
    if (is_axpy) axpy<<<n / 256, 256>>>(n, a, b);
    else matmul<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(n, a, b, c);
    check(cudaGetLastError());
    check(cudaMemcpy(output.data(), is_axpy ? b : c, bytes, cudaMemcpyDeviceToHost));
  };
  run_case();  // Loads the kernel, and lets the sanitizer instrument it.

  const auto start = std::chrono::steady_clock::now();
  std::chrono::duration<double> elapsed;
  long cases = 0;
  do {
    run_case();
    cases++;
    elapsed = std::chrono::steady_clock::now() - start;
  } while (elapsed.count() < atof(argv[2]));
  printf("seconds %.9f\n", elapsed.count() / cases);
}
