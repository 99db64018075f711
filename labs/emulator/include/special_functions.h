// The functions that CUDA adds to C's. Each is worked out in double precision, so the fast ones
// (__expf and the like) are more accurate than a GPU's.
#pragma once

#include "pure.h"

constexpr double gpulab_pi = 3.14159265358979323846;
constexpr double gpulab_root2 = 1.41421356237309504880;

// The argument is reduced exactly before it meets pi, so that the zeros are exact.
GPULAB_PURE double gpulab_sinpi(double x) {
  double turn = __builtin_remainder(x, 2);
  if (__builtin_fabs(turn) > 0.5) turn = __builtin_copysign(1, turn) - turn;
  return turn == 0 ? __builtin_copysign(0, x) : __builtin_sin(gpulab_pi * turn);
}
GPULAB_PURE double gpulab_cospi(double x) {
  return __builtin_sin(gpulab_pi * (0.5 - __builtin_fabs(__builtin_remainder(x, 2))));
}

// Inverts erf, or erfc, on the positive doubles by bisection: their bits are in their order.
GPULAB_PURE double gpulab_invert_erf(double y, bool complement) {
  long long low = 0, high = __builtin_bit_cast(long long, 30.0);
  while (low < high) {
    long long middle = low + (high - low) / 2;
    double x = __builtin_bit_cast(double, middle);
    if (complement ? __builtin_erfc(x) > y : __builtin_erf(x) < y) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return __builtin_bit_cast(double, low);
}
GPULAB_PURE double gpulab_erfcinv(double y) {
  if (!(y >= 0 && y <= 2)) return __builtin_nan("");
  if (y > 1) return -gpulab_erfcinv(2 - y);
  if (y == 0) return __builtin_inf();
  return y < 0.5 ? gpulab_invert_erf(y, true) : gpulab_invert_erf(1 - y, false);
}
GPULAB_PURE double gpulab_erfinv(double y) {
  double size = __builtin_fabs(y);
  return __builtin_copysign(size < 0.5 ? gpulab_invert_erf(size, false) : gpulab_erfcinv(1 - size),
                            y);
}

GPULAB_PURE double gpulab_norm(double x, double y, double z, double w) {
  return __builtin_hypot(__builtin_hypot(x, y), __builtin_hypot(z, w));
}

#define GPULAB_FLOAT(name, expression)     \
  GPULAB_PURE float name(float argument) { \
    double x = argument;                   \
    return (float)(expression);            \
  }

#define GPULAB_UNARY(name, expression)                   \
  GPULAB_FLOAT(name##f, expression)                      \
  GPULAB_REPLACEABLE GPULAB_FLOAT(name, expression)      \
  GPULAB_REPLACEABLE GPULAB_PURE double name(double x) { \
    return expression;                                   \
  }

GPULAB_UNARY(rsqrt, 1 / __builtin_sqrt(x))
GPULAB_UNARY(rcbrt, 1 / __builtin_cbrt(x))
GPULAB_UNARY(exp10, __builtin_pow(10, x))
GPULAB_UNARY(sinpi, gpulab_sinpi(x))
GPULAB_UNARY(cospi, gpulab_cospi(x))
GPULAB_UNARY(erfinv, gpulab_erfinv(x))
GPULAB_UNARY(erfcinv, gpulab_erfcinv(x))
GPULAB_UNARY(normcdf, __builtin_erfc(-x / gpulab_root2) / 2)
GPULAB_UNARY(normcdfinv, -gpulab_root2* gpulab_erfcinv(2 * x))
GPULAB_FLOAT(__frsqrt_rn, 1 / __builtin_sqrt(x))
GPULAB_FLOAT(__expf, __builtin_exp(x))
GPULAB_FLOAT(__exp10f, __builtin_pow(10, x))
GPULAB_FLOAT(__logf, __builtin_log(x))
GPULAB_FLOAT(__log2f, __builtin_log2(x))
GPULAB_FLOAT(__log10f, __builtin_log10(x))
GPULAB_FLOAT(__sinf, __builtin_sin(x))
GPULAB_FLOAT(__cosf, __builtin_cos(x))
GPULAB_FLOAT(__tanf, __builtin_tan(x))
GPULAB_FLOAT(__tanhf, __builtin_tanh(x))

// As on a GPU, a negative base gives NaN whatever the power.
GPULAB_PURE float __powf(float x, float y) {
  return (float)__builtin_exp2(y * __builtin_log2(x));
}
// As on a GPU, the reciprocal of a huge divisor is flushed to zero.
GPULAB_PURE float __fdividef(float x, float y) {
  return __builtin_fabsf(y) > 0x1p126f ? x * __builtin_copysignf(0, y) : x / y;
}
GPULAB_PURE float fdividef(float x, float y) {
  return x / y;
}
GPULAB_PURE double fdivide(double x, double y) {
  return x / y;
}

#define GPULAB_NORMS(suffix, Real)                                   \
  GPULAB_PURE Real rhypot##suffix(Real x, Real y) {                  \
    return (Real)(1 / __builtin_hypot(x, y));                        \
  }                                                                  \
  GPULAB_PURE Real norm3d##suffix(Real x, Real y, Real z) {          \
    return (Real)gpulab_norm(x, y, z, 0);                            \
  }                                                                  \
  GPULAB_PURE Real rnorm3d##suffix(Real x, Real y, Real z) {         \
    return (Real)(1 / gpulab_norm(x, y, z, 0));                      \
  }                                                                  \
  GPULAB_PURE Real norm4d##suffix(Real x, Real y, Real z, Real w) {  \
    return (Real)gpulab_norm(x, y, z, w);                            \
  }                                                                  \
  GPULAB_PURE Real rnorm4d##suffix(Real x, Real y, Real z, Real w) { \
    return (Real)(1 / gpulab_norm(x, y, z, w));                      \
  }

GPULAB_NORMS(f, float)
GPULAB_NORMS(, double)

#define GPULAB_SINCOS(name, Real, sine_of, cosine_of)                            \
  GPULAB_REPLACEABLE GPULAB_INLINE void name(Real x, Real* sine, Real* cosine) { \
    *sine = (Real)sine_of(x);                                                    \
    *cosine = (Real)cosine_of(x);                                                \
  }

GPULAB_SINCOS(__sincosf, float, __builtin_sin, __builtin_cos)
GPULAB_SINCOS(sincosf, float, __builtin_sin, __builtin_cos)
GPULAB_SINCOS(sincos, float, __builtin_sin, __builtin_cos)
GPULAB_SINCOS(sincos, double, __builtin_sin, __builtin_cos)
GPULAB_SINCOS(sincospif, float, gpulab_sinpi, gpulab_cospi)
GPULAB_SINCOS(sincospi, float, gpulab_sinpi, gpulab_cospi)
GPULAB_SINCOS(sincospi, double, gpulab_sinpi, gpulab_cospi)

#undef GPULAB_FLOAT
#undef GPULAB_UNARY
#undef GPULAB_NORMS
#undef GPULAB_SINCOS
