// One output at a time, as the formula is written: each sum walks down one column of w.
#include <stddef.h>

void layer(double* y, const double* x, const double* w, size_t inputs, size_t outputs) {
  // BEGIN SOLUTION
  for (size_t j = 0; j < outputs; j++) {
    double sum = 0.0;
    for (size_t i = 0; i < inputs; i++) sum += x[i] * w[i * outputs + j];
    y[j] = sum > 0.0 ? sum : 0.0;
  }
  // END SOLUTION
}
