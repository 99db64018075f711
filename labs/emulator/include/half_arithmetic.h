// Arithmetic and mathematics on half and half2: worked out in double precision, then rounded.
//
// Sums and products of halves are exact in a double. a * b + c is inexact only where it overflows a
// half or is far from a tie, so it too is in effect rounded once.
#pragma once

#include "floats.h"
#include "half_types.h"

GPULAB_PURE double gpulab_saturate(double a) {
  return a > 1 ? 1 : a > 0 ? a : 0;
}

#define GPULAB_UNARY(name, name2, expression)                            \
  GPULAB_PURE unsigned short gpulab_##name(unsigned short x) {           \
    double a = gpulab_widen(x);                                          \
    return gpulab_narrow(expression);                                    \
  }                                                                      \
  GPULAB_INLINE __half name(__half a) {                                  \
    return gpulab_half(gpulab_##name(a.__x));                            \
  }                                                                      \
  GPULAB_INLINE __half2 name2(__half2 a) {                               \
    return gpulab_half2(gpulab_##name(a.x.__x), gpulab_##name(a.y.__x)); \
  }

#define GPULAB_BINARY(name, name2, expression)                                             \
  GPULAB_PURE unsigned short gpulab_##name(unsigned short x, unsigned short y) {           \
    double a = gpulab_widen(x), b = gpulab_widen(y);                                       \
    return gpulab_narrow(expression);                                                      \
  }                                                                                        \
  GPULAB_INLINE __half name(__half a, __half b) {                                          \
    return gpulab_half(gpulab_##name(a.__x, b.__x));                                       \
  }                                                                                        \
  GPULAB_INLINE __half2 name2(__half2 a, __half2 b) {                                      \
    return gpulab_half2(gpulab_##name(a.x.__x, b.x.__x), gpulab_##name(a.y.__x, b.y.__x)); \
  }

#define GPULAB_FUSED(name, name2, expression)                                                      \
  GPULAB_PURE unsigned short gpulab_##name(unsigned short x, unsigned short y, unsigned short z) { \
    double sum = gpulab_widen(x) * gpulab_widen(y) + gpulab_widen(z);                              \
    return gpulab_narrow(expression);                                                              \
  }                                                                                                \
  GPULAB_INLINE __half name(__half a, __half b, __half c) {                                        \
    return gpulab_half(gpulab_##name(a.__x, b.__x, c.__x));                                        \
  }                                                                                                \
  GPULAB_INLINE __half2 name2(__half2 a, __half2 b, __half2 c) {                                   \
    return gpulab_half2(gpulab_##name(a.x.__x, b.x.__x, c.x.__x),                                  \
                        gpulab_##name(a.y.__x, b.y.__x, c.y.__x));                                 \
  }

#define GPULAB_VARIANTS(name, expression)          \
  GPULAB_BINARY(name, name##2, expression)         \
  GPULAB_BINARY(name##_rn, name##2_rn, expression) \
  GPULAB_BINARY(name##_sat, name##2_sat, gpulab_saturate(expression))

#define GPULAB_FUNCTION(name) GPULAB_UNARY(h##name, h2##name, __builtin_##name(a))

GPULAB_VARIANTS(__hadd, (a + b))
GPULAB_VARIANTS(__hsub, (a - b))
GPULAB_VARIANTS(__hmul, (a * b))
GPULAB_BINARY(__hdiv, __h2div, a / b)
GPULAB_BINARY(__hmin, __hmin2, gpulab_min(a, b))
GPULAB_BINARY(__hmax, __hmax2, gpulab_max(a, b))
GPULAB_BINARY(__hmin_nan, __hmin2_nan, __builtin_isunordered(a, b) ? a + b : gpulab_min(a, b))
GPULAB_BINARY(__hmax_nan, __hmax2_nan, __builtin_isunordered(a, b) ? a + b : gpulab_max(a, b))
GPULAB_FUSED(__hfma, __hfma2, sum)
GPULAB_FUSED(__hfma_sat, __hfma2_sat, gpulab_saturate(sum))
GPULAB_FUSED(__hfma_relu, __hfma2_relu, sum <= 0 ? 0 : sum)
GPULAB_UNARY(__hneg, __hneg2, -a)
GPULAB_UNARY(__habs, __habs2, __builtin_fabs(a))
GPULAB_UNARY(hrcp, h2rcp, 1 / a)
GPULAB_UNARY(hrsqrt, h2rsqrt, 1 / __builtin_sqrt(a))
GPULAB_UNARY(hexp10, h2exp10, __builtin_pow(10, a))
GPULAB_UNARY(htanh_approx, h2tanh_approx, __builtin_tanh(a))
GPULAB_FUNCTION(ceil)
GPULAB_FUNCTION(cos)
GPULAB_FUNCTION(exp)
GPULAB_FUNCTION(exp2)
GPULAB_FUNCTION(floor)
GPULAB_FUNCTION(log)
GPULAB_FUNCTION(log10)
GPULAB_FUNCTION(log2)
GPULAB_FUNCTION(rint)
GPULAB_FUNCTION(sin)
GPULAB_FUNCTION(sqrt)
GPULAB_FUNCTION(tanh)
GPULAB_FUNCTION(trunc)

// a * b + c, with each half2 taken as a complex number.
GPULAB_INLINE __half2 __hcmadd(__half2 a, __half2 b, __half2 c) {
  __half real = __hfma(__hneg(a.y), b.y, __hfma(a.x, b.x, c.x));
  __half imaginary = __hfma(a.y, b.x, __hfma(a.x, b.y, c.y));
  return gpulab_half2(real.__x, imaginary.__x);
}

#define GPULAB_OPERATOR(Half, sign, function)             \
  GPULAB_INLINE Half operator sign(Half a, Half b) {      \
    return function(a, b);                                \
  }                                                       \
  GPULAB_INLINE Half& operator sign##=(Half& a, Half b) { \
    return a = function(a, b);                            \
  }

#define GPULAB_STEP(Half, sign, function, one)     \
  GPULAB_INLINE Half& operator sign(Half& a) {     \
    return a = function(a, one);                   \
  }                                                \
  GPULAB_INLINE Half operator sign(Half& a, int) { \
    Half old = a;                                  \
    a = function(old, one);                        \
    return old;                                    \
  }

#define GPULAB_OPERATORS(Half, suffix, one)  \
  GPULAB_OPERATOR(Half, +, __hadd##suffix)   \
  GPULAB_OPERATOR(Half, -, __hsub##suffix)   \
  GPULAB_OPERATOR(Half, *, __hmul##suffix)   \
  GPULAB_OPERATOR(Half, /, __h##suffix##div) \
  GPULAB_STEP(Half, ++, __hadd##suffix, one) \
  GPULAB_STEP(Half, --, __hsub##suffix, one) \
  GPULAB_INLINE Half operator+(Half a) {     \
    return a;                                \
  }                                          \
  GPULAB_INLINE Half operator-(Half a) {     \
    return __hneg##suffix(a);                \
  }

GPULAB_OPERATORS(__half, , gpulab_half(0x3c00))
GPULAB_OPERATORS(__half2, 2, gpulab_half2(0x3c00, 0x3c00))

#undef GPULAB_UNARY
#undef GPULAB_BINARY
#undef GPULAB_FUSED
#undef GPULAB_VARIANTS
#undef GPULAB_FUNCTION
#undef GPULAB_OPERATOR
#undef GPULAB_STEP
#undef GPULAB_OPERATORS
