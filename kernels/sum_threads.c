// Every core sums one stretch of x with LANES running sums, and OpenMP adds up their results.
#include <stddef.h>

#define LANES 32

void sum(double* total, const double* x, size_t n) {
  // BEGIN SOLUTION
  const size_t whole = n / LANES * LANES;
  double running = 0.0;
#pragma omp parallel reduction(+ : running)
  {
    double lanes[LANES] = {0};
#pragma omp for schedule(static)
    for (size_t i = 0; i < whole; i += LANES)
      for (int j = 0; j < LANES; j++) lanes[j] += x[i + j];
    for (int j = 0; j < LANES; j++) running += lanes[j];
  }

  for (size_t i = whole; i < n; i++) running += x[i];
  *total = running;
  // END SOLUTION
}
