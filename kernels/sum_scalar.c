// One thread, one running sum: each addition waits for the one before it.
#include <stddef.h>

void sum(double* total, const double* x, size_t n) {
  // BEGIN SOLUTION
  double running = 0.0;
  for (size_t i = 0; i < n; i++) running += x[i];
  *total = running;
  // END SOLUTION
}
