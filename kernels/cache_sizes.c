// One thread reads the same array again and again, from the nearest cache that holds it.
#include <stddef.h>

#define LANES 32

void reread(double* total, const double* x, size_t n, int passes) {
  double lanes[LANES] = {0}, running = 0.0;
  const size_t whole = n / LANES * LANES;
  for (int pass = 0; pass < passes; pass++) {
    // An empty statement that the compiler must assume changes x, or it would merge the passes.
    __asm__ volatile("" : "+r"(x));
    for (size_t i = 0; i < whole; i += LANES)
      for (int j = 0; j < LANES; j++) lanes[j] += x[i + j];
    for (size_t i = whole; i < n; i++) running += x[i];
  }
  for (int j = 0; j < LANES; j++) running += lanes[j];
  *total = running;
}
