// The product is one call of the library. Only the ReLU is left to us.
#include <gpulab_blas.h>

void layer(double* y, const double* x, const double* w, int inputs, int outputs) {
  // BEGIN SOLUTION
  cblas_dgemv(CblasRowMajor, CblasTrans, inputs, outputs, 1.0, w, outputs, x, 1, 0.0, y, 1);
  for (int j = 0; j < outputs; j++) y[j] = y[j] > 0.0 ? y[j] : 0.0;
  // END SOLUTION
}
