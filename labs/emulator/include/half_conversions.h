// Conversions to and from half, and the packing of two halves in a half2.
#pragma once

#include "half_types.h"
#include "vectors.h"

#define GPULAB_TO_HALF(name, Number, rounding)              \
  GPULAB_INLINE __half name(Number a) {                     \
    return gpulab_half(gpulab_narrow((double)a, rounding)); \
  }

#define GPULAB_FROM_HALF(name, Integer, round)                                        \
  GPULAB_INLINE Integer name(__half a) {                                              \
    return gpulab_to_integer<Integer>(__builtin_##round(gpulab_widen(a.__x)), false); \
  }

#define GPULAB_ROUNDINGS(name, Number)                  \
  GPULAB_TO_HALF(__##name##2half_rn, Number, gpulab_rn) \
  GPULAB_TO_HALF(__##name##2half_rz, Number, gpulab_rz) \
  GPULAB_TO_HALF(__##name##2half_rd, Number, gpulab_rd) \
  GPULAB_TO_HALF(__##name##2half_ru, Number, gpulab_ru)

#define GPULAB_BOTH_WAYS(name, Integer)                \
  GPULAB_ROUNDINGS(name, Integer)                      \
  GPULAB_FROM_HALF(__half2##name##_rn, Integer, rint)  \
  GPULAB_FROM_HALF(__half2##name##_rz, Integer, trunc) \
  GPULAB_FROM_HALF(__half2##name##_rd, Integer, floor) \
  GPULAB_FROM_HALF(__half2##name##_ru, Integer, ceil)

GPULAB_TO_HALF(__float2half, float, gpulab_rn)
GPULAB_TO_HALF(__double2half, double, gpulab_rn)
GPULAB_ROUNDINGS(float, float)
GPULAB_BOTH_WAYS(short, short)
GPULAB_BOTH_WAYS(ushort, unsigned short)
GPULAB_BOTH_WAYS(int, int)
GPULAB_BOTH_WAYS(uint, unsigned)
GPULAB_BOTH_WAYS(ll, long long)
GPULAB_BOTH_WAYS(ull, unsigned long long)
GPULAB_FROM_HALF(__half2char_rz, signed char, trunc)
GPULAB_FROM_HALF(__half2uchar_rz, unsigned char, trunc)

#undef GPULAB_TO_HALF
#undef GPULAB_FROM_HALF
#undef GPULAB_ROUNDINGS
#undef GPULAB_BOTH_WAYS

GPULAB_INLINE float __half2float(__half a) {
  return (float)gpulab_widen(a.__x);
}
GPULAB_INLINE float __low2float(__half2 a) {
  return (float)gpulab_widen(a.x.__x);
}
GPULAB_INLINE float __high2float(__half2 a) {
  return (float)gpulab_widen(a.y.__x);
}
GPULAB_INLINE float2 __half22float2(__half2 a) {
  return {(float)gpulab_widen(a.x.__x), (float)gpulab_widen(a.y.__x)};
}
GPULAB_INLINE __half2 __floats2half2_rn(float a, float b) {
  return gpulab_half2(gpulab_narrow(a), gpulab_narrow(b));
}
GPULAB_INLINE __half2 __float2half2_rn(float a) {
  return __floats2half2_rn(a, a);
}
GPULAB_INLINE __half2 __float22half2_rn(float2 a) {
  return __floats2half2_rn(a.x, a.y);
}

GPULAB_INLINE short __half_as_short(__half a) {
  return (short)a.__x;
}
GPULAB_INLINE unsigned short __half_as_ushort(__half a) {
  return a.__x;
}
GPULAB_INLINE __half __short_as_half(short a) {
  return gpulab_half(a);
}
GPULAB_INLINE __half __ushort_as_half(unsigned short a) {
  return gpulab_half(a);
}

GPULAB_INLINE __half __low2half(__half2 a) {
  return a.x;
}
GPULAB_INLINE __half __high2half(__half2 a) {
  return a.y;
}

#define GPULAB_PACK(name, low, high, ...)   \
  GPULAB_INLINE __half2 name(__VA_ARGS__) { \
    return gpulab_half2(low.__x, high.__x); \
  }

GPULAB_PACK(make_half2, a, b, __half a, __half b)
GPULAB_PACK(__halves2half2, a, b, __half a, __half b)
GPULAB_PACK(__half2half2, a, a, __half a)
GPULAB_PACK(__low2half2, a.x, a.x, __half2 a)
GPULAB_PACK(__high2half2, a.y, a.y, __half2 a)
GPULAB_PACK(__lowhigh2highlow, a.y, a.x, __half2 a)
GPULAB_PACK(__lows2half2, a.x, b.x, __half2 a, __half2 b)
GPULAB_PACK(__highs2half2, a.y, b.y, __half2 a, __half2 b)

#undef GPULAB_PACK
