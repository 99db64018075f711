// One input at a time: its row of w, which is contiguous, adds a term to every output.
#include <stddef.h>

void layer(double* restrict y, const double* x, const double* w, size_t inputs, size_t outputs) {
  // BEGIN SOLUTION
  for (size_t j = 0; j < outputs; j++) y[j] = 0.0;
  for (size_t i = 0; i < inputs; i++)
    for (size_t j = 0; j < outputs; j++) y[j] += x[i] * w[i * outputs + j];
  for (size_t j = 0; j < outputs; j++) y[j] = y[j] > 0.0 ? y[j] : 0.0;
  // END SOLUTION
}
