// Each thread takes one stretch of the rows, ROWS at a time, and adds them into its own copy of y.
#include <stddef.h>

#define ROWS 8

void layer(double* restrict y, const double* x, const double* w, size_t inputs, size_t outputs) {
  // BEGIN SOLUTION
  const size_t whole = inputs / ROWS * ROWS;
  for (size_t j = 0; j < outputs; j++) y[j] = 0.0;

#pragma omp parallel for schedule(static) reduction(+ : y[:outputs])
  for (size_t i = 0; i < whole; i += ROWS) {
#pragma omp simd
    for (size_t j = 0; j < outputs; j++) {
      double sum = y[j];
      for (int r = 0; r < ROWS; r++) sum += x[i + r] * w[(i + r) * outputs + j];
      y[j] = sum;
    }
  }

  for (size_t i = whole; i < inputs; i++)
    for (size_t j = 0; j < outputs; j++) y[j] += x[i] * w[i * outputs + j];
  for (size_t j = 0; j < outputs; j++) y[j] = y[j] > 0.0 ? y[j] : 0.0;
  // END SOLUTION
}
