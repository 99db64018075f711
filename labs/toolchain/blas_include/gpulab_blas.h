// The standard C interface to BLAS's matrix-vector product, whichever library provides it.
// The mkl wheel has no headers, and NumPy's OpenBLAS has other names and wider integers.
#pragma once

enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor = 102 };
enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans = 112 };

#ifdef GPULAB_NUMPY_OPENBLAS
#define cblas_dgemv scipy_cblas_dgemv64_
typedef long long blas_int;
#else
typedef int blas_int;
#endif

// y = alpha * op(a) * x + beta * y, where a has m rows and n columns before op is applied.
void cblas_dgemv(enum CBLAS_ORDER order, enum CBLAS_TRANSPOSE op, blas_int m, blas_int n,
                 double alpha, const double* a, blas_int lda, const double* x, blas_int incx,
                 double beta, double* y, blas_int incy);
