// C's mathematics, by the host's libm, and CUDA's floating-point intrinsics.
#pragma once

#include "pure.h"

// namef for float, and name for both float and double.
#define GPULAB_FAMILY(name, DEFINE)                                                      \
  DEFINE(name##f, float, __builtin_##name##f)                                            \
  GPULAB_REPLACEABLE DEFINE(name, float, __builtin_##name##f) GPULAB_REPLACEABLE DEFINE( \
      name, double, __builtin_##name)

#define GPULAB_UNARY(name, Real, function) \
  GPULAB_PURE Real name(Real x) {          \
    return function(x);                    \
  }
#define GPULAB_BINARY(name, Real, function) \
  GPULAB_PURE Real name(Real x, Real y) {   \
    return function(x, y);                  \
  }
#define GPULAB_TERNARY(name, Real, function)      \
  GPULAB_PURE Real name(Real x, Real y, Real z) { \
    return function(x, y, z);                     \
  }
#define GPULAB_SCALE(name, Real, function) \
  GPULAB_PURE Real name(Real x, int n) {   \
    return function(x, n);                 \
  }
#define GPULAB_QUERY(name, Real, function) \
  GPULAB_PURE int name(Real x) {           \
    return function(x);                    \
  }
#define GPULAB_TEST(name, Real, function) \
  GPULAB_PURE int name(Real x) {          \
    return function(x) != 0;              \
  }

// libm's own store would go unchecked, so it gets a local.
#define GPULAB_FREXP(name, Real, function)         \
  GPULAB_INLINE Real name(Real x, int* exponent) { \
    int part = 0;                                  \
    Real result = function(x, &part);              \
    *exponent = part;                              \
    return result;                                 \
  }
#define GPULAB_MODF(name, Real, function)        \
  GPULAB_INLINE Real name(Real x, Real* whole) { \
    Real part = 0;                               \
    Real result = function(x, &part);            \
    *whole = part;                               \
    return result;                               \
  }
#define GPULAB_REMQUO(name, Real, function)                \
  GPULAB_INLINE Real name(Real x, Real y, int* quotient) { \
    int part = 0;                                          \
    Real result = function(x, y, &part);                   \
    *quotient = part;                                      \
    return result;                                         \
  }

GPULAB_FAMILY(acos, GPULAB_UNARY)
GPULAB_FAMILY(acosh, GPULAB_UNARY)
GPULAB_FAMILY(asin, GPULAB_UNARY)
GPULAB_FAMILY(asinh, GPULAB_UNARY)
GPULAB_FAMILY(atan, GPULAB_UNARY)
GPULAB_FAMILY(atanh, GPULAB_UNARY)
GPULAB_FAMILY(cbrt, GPULAB_UNARY)
GPULAB_FAMILY(ceil, GPULAB_UNARY)
GPULAB_FAMILY(cos, GPULAB_UNARY)
GPULAB_FAMILY(cosh, GPULAB_UNARY)
GPULAB_FAMILY(erf, GPULAB_UNARY)
GPULAB_FAMILY(erfc, GPULAB_UNARY)
GPULAB_FAMILY(exp, GPULAB_UNARY)
GPULAB_FAMILY(exp2, GPULAB_UNARY)
GPULAB_FAMILY(expm1, GPULAB_UNARY)
GPULAB_FAMILY(fabs, GPULAB_UNARY)
GPULAB_FAMILY(floor, GPULAB_UNARY)
GPULAB_FAMILY(lgamma, GPULAB_UNARY)
GPULAB_FAMILY(log, GPULAB_UNARY)
GPULAB_FAMILY(log10, GPULAB_UNARY)
GPULAB_FAMILY(log1p, GPULAB_UNARY)
GPULAB_FAMILY(log2, GPULAB_UNARY)
GPULAB_FAMILY(logb, GPULAB_UNARY)
GPULAB_FAMILY(nearbyint, GPULAB_UNARY)
GPULAB_FAMILY(rint, GPULAB_UNARY)
GPULAB_FAMILY(round, GPULAB_UNARY)
GPULAB_FAMILY(sin, GPULAB_UNARY)
GPULAB_FAMILY(sinh, GPULAB_UNARY)
GPULAB_FAMILY(sqrt, GPULAB_UNARY)
GPULAB_FAMILY(tan, GPULAB_UNARY)
GPULAB_FAMILY(tanh, GPULAB_UNARY)
GPULAB_FAMILY(tgamma, GPULAB_UNARY)
GPULAB_FAMILY(trunc, GPULAB_UNARY)
GPULAB_FAMILY(atan2, GPULAB_BINARY)
GPULAB_FAMILY(copysign, GPULAB_BINARY)
GPULAB_FAMILY(fdim, GPULAB_BINARY)
GPULAB_FAMILY(fmod, GPULAB_BINARY)
GPULAB_FAMILY(hypot, GPULAB_BINARY)
GPULAB_FAMILY(nextafter, GPULAB_BINARY)
GPULAB_FAMILY(pow, GPULAB_BINARY)
GPULAB_FAMILY(remainder, GPULAB_BINARY)
GPULAB_FAMILY(fma, GPULAB_TERNARY)
GPULAB_FAMILY(ldexp, GPULAB_SCALE)
GPULAB_FAMILY(scalbn, GPULAB_SCALE)
GPULAB_FAMILY(ilogb, GPULAB_QUERY)
GPULAB_FAMILY(frexp, GPULAB_FREXP)
GPULAB_FAMILY(modf, GPULAB_MODF)
GPULAB_FAMILY(remquo, GPULAB_REMQUO)

// A NaN loses to a number, and -0 is less than +0, which libm leaves open.
template <class Real>
GPULAB_PURE Real gpulab_min(Real x, Real y) {
  return x < y || y != y || (x == y && __builtin_signbit(x)) ? x : y;
}
template <class Real>
GPULAB_PURE Real gpulab_max(Real x, Real y) {
  return x > y || y != y || (x == y && __builtin_signbit(y)) ? x : y;
}

#define GPULAB_OVERLOADS(Real)                                       \
  GPULAB_REPLACEABLE GPULAB_UNARY(abs, Real, __builtin_fabs)         \
  GPULAB_REPLACEABLE GPULAB_BINARY(min, Real, gpulab_min)            \
  GPULAB_REPLACEABLE GPULAB_BINARY(max, Real, gpulab_max)            \
  GPULAB_REPLACEABLE GPULAB_BINARY(fmin, Real, gpulab_min)           \
  GPULAB_REPLACEABLE GPULAB_BINARY(fmax, Real, gpulab_max)           \
  GPULAB_REPLACEABLE GPULAB_SCALE(pow, Real, __builtin_pow)          \
  GPULAB_REPLACEABLE GPULAB_TEST(isfinite, Real, __builtin_isfinite) \
  GPULAB_REPLACEABLE GPULAB_TEST(isinf, Real, __builtin_isinf)       \
  GPULAB_REPLACEABLE GPULAB_TEST(isnan, Real, __builtin_isnan)       \
  GPULAB_REPLACEABLE GPULAB_TEST(signbit, Real, __builtin_signbit)

#define GPULAB_MIXED(name, function)                              \
  GPULAB_REPLACEABLE GPULAB_PURE double name(float x, double y) { \
    return function((double)x, y);                                \
  }                                                               \
  GPULAB_REPLACEABLE GPULAB_PURE double name(double x, float y) { \
    return function(x, (double)y);                                \
  }

GPULAB_OVERLOADS(float)
GPULAB_OVERLOADS(double)
GPULAB_MIXED(min, gpulab_min)
GPULAB_MIXED(max, gpulab_max)
GPULAB_MIXED(copysign, __builtin_copysign)
GPULAB_BINARY(fminf, float, gpulab_min)
GPULAB_BINARY(fmaxf, float, gpulab_max)
GPULAB_TEST(__finitef, float, __builtin_isfinite)
GPULAB_TEST(__isinff, float, __builtin_isinf)
GPULAB_TEST(__isnanf, float, __builtin_isnan)
GPULAB_TEST(__signbitf, float, __builtin_signbit)
GPULAB_TEST(__finite, double, __builtin_isfinite)
GPULAB_TEST(__isinf, double, __builtin_isinf)
GPULAB_TEST(__isnan, double, __builtin_isnan)
GPULAB_TEST(__signbit, double, __builtin_signbit)
GPULAB_UNARY(__fsqrt_rn, float, __builtin_sqrtf)
GPULAB_UNARY(__dsqrt_rn, double, __builtin_sqrt)
GPULAB_UNARY(__frcp_rn, float, 1 /)
GPULAB_UNARY(__drcp_rn, double, 1 /)
GPULAB_TERNARY(__fmaf_rn, float, __builtin_fmaf)
GPULAB_TERNARY(__fmaf_ieee_rn, float, __builtin_fmaf)
GPULAB_TERNARY(__fma_rn, double, __builtin_fma)

// Not inlined, so that a product and a sum are never fused.
#define GPULAB_ROUNDED(name, sign)                                                  \
  GPULAB_PURE __attribute__((noinline)) float __f##name##_rn(float x, float y) {    \
    return x sign y;                                                                \
  }                                                                                 \
  GPULAB_PURE __attribute__((noinline)) double __d##name##_rn(double x, double y) { \
    return x sign y;                                                                \
  }

GPULAB_ROUNDED(add, +)
GPULAB_ROUNDED(sub, -)
GPULAB_ROUNDED(mul, *)
GPULAB_ROUNDED(div, /)

GPULAB_PURE float __saturatef(float x) {
  return x > 1 ? 1 : x > 0 ? x : 0;
}
GPULAB_PURE float nanf(const char*) {
  return __builtin_nanf("");
}
GPULAB_PURE double nan(const char*) {
  return __builtin_nan("");
}

#undef GPULAB_FAMILY
#undef GPULAB_UNARY
#undef GPULAB_BINARY
#undef GPULAB_TERNARY
#undef GPULAB_SCALE
#undef GPULAB_QUERY
#undef GPULAB_TEST
#undef GPULAB_FREXP
#undef GPULAB_MODF
#undef GPULAB_REMQUO
#undef GPULAB_OVERLOADS
#undef GPULAB_MIXED
#undef GPULAB_ROUNDED
