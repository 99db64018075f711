// Comparisons of half and half2. The names with a u are true, and the others false, for a NaN.
#pragma once

#include "half_types.h"

#define GPULAB_COMPARE(name, expression)                                       \
  GPULAB_PURE bool gpulab_##name(unsigned short x, unsigned short y) {         \
    double a = gpulab_widen(x), b = gpulab_widen(y);                           \
    return expression;                                                         \
  }                                                                            \
  GPULAB_INLINE bool __h##name(__half a, __half b) {                           \
    return gpulab_##name(a.__x, b.__x);                                        \
  }                                                                            \
  GPULAB_INLINE unsigned __h##name##2_mask(__half2 a, __half2 b) {             \
    return gpulab_##name(a.x.__x, b.x.__x) * 0xffffu |                         \
           gpulab_##name(a.y.__x, b.y.__x) * 0xffff0000u;                      \
  }                                                                            \
  GPULAB_INLINE bool __hb##name##2(__half2 a, __half2 b) {                     \
    return __h##name##2_mask(a, b) == ~0u;                                     \
  }                                                                            \
  GPULAB_INLINE __half2 __h##name##2(__half2 a, __half2 b) {                   \
    return __builtin_bit_cast(__half2, __h##name##2_mask(a, b) & 0x3c003c00u); \
  }

#define GPULAB_RELATION(name, sign, operators_name)                \
  GPULAB_COMPARE(name, !__builtin_isunordered(a, b) && a sign b)   \
  GPULAB_COMPARE(name##u, __builtin_isunordered(a, b) || a sign b) \
  GPULAB_INLINE bool operator sign(__half a, __half b) {           \
    return __h##operators_name(a, b);                              \
  }                                                                \
  GPULAB_INLINE bool operator sign(__half2 a, __half2 b) {         \
    return __hb##operators_name##2(a, b);                          \
  }

GPULAB_RELATION(eq, ==, eq)
GPULAB_RELATION(ne, !=, neu)
GPULAB_RELATION(lt, <, lt)
GPULAB_RELATION(le, <=, le)
GPULAB_RELATION(gt, >, gt)
GPULAB_RELATION(ge, >=, ge)

#undef GPULAB_COMPARE
#undef GPULAB_RELATION

GPULAB_INLINE bool __hisnan(__half a) {
  return (a.__x & 0x7fff) > 0x7c00;
}
GPULAB_INLINE __half2 __hisnan2(__half2 a) {
  return __hneu2(a, a);
}
GPULAB_INLINE int __hisinf(__half a) {
  return (a.__x == 0x7c00) - (a.__x == 0xfc00);
}
