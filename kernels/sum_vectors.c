// One thread, LANES running sums. They do not depend on each other, so the compiler can keep them
// in vector registers and the core can work on several of those at once.
#include <stddef.h>

#define LANES 32

void sum(double* total, const double* x, size_t n) {
  // BEGIN SOLUTION
  double lanes[LANES] = {0}, running = 0.0;
  const size_t whole = n / LANES * LANES;
  for (size_t i = 0; i < whole; i += LANES)
    for (int j = 0; j < LANES; j++) lanes[j] += x[i + j];

  for (size_t i = whole; i < n; i++) running += x[i];
  for (int j = 0; j < LANES; j++) running += lanes[j];
  *total = running;
  // END SOLUTION
}
