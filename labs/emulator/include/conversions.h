// Conversions with a named rounding, and casts that keep the bits.
#pragma once

#include "pure.h"

// Saturates, as a GPU does. It turns NaN into zero, or into the top bit if either type has 8 bytes.
template <class Integer>
GPULAB_PURE Integer gpulab_to_integer(double whole, bool from_double) {
  constexpr bool is_signed = (Integer)-1 < 0;
  constexpr unsigned long long top = 1ull << (8 * sizeof(Integer) - 1);
  constexpr Integer lowest = is_signed ? (Integer)top : 0;
  if (whole != whole) return from_double || sizeof(Integer) == 8 ? (Integer)top : 0;
  if (whole <= (double)lowest) return lowest;
  if (whole >= (is_signed ? 1.0 : 2.0) * top) return (Integer)~lowest;
  return (Integer)whole;
}

#define GPULAB_ROUND(name, Integer, Real, round)                                \
  GPULAB_PURE Integer name(Real x) {                                            \
    return gpulab_to_integer<Integer>(__builtin_##round(x), sizeof(Real) == 8); \
  }

#define GPULAB_CONVERSIONS(Real, name, Integer)              \
  GPULAB_ROUND(__##Real##2##name##_rn, Integer, Real, rint)  \
  GPULAB_ROUND(__##Real##2##name##_rz, Integer, Real, trunc) \
  GPULAB_ROUND(__##Real##2##name##_rd, Integer, Real, floor) \
  GPULAB_ROUND(__##Real##2##name##_ru, Integer, Real, ceil)  \
  GPULAB_PURE Real __##name##2##Real##_rn(Integer x) {       \
    return (Real)x;                                          \
  }

#define GPULAB_ROUND_TO_LONG(name, Integer, round)             \
  GPULAB_ROUND(name##f, Integer, float, round)                 \
  GPULAB_REPLACEABLE GPULAB_ROUND(name, Integer, float, round) \
  GPULAB_REPLACEABLE GPULAB_ROUND(name, Integer, double, round)

#define GPULAB_CAST(name, To, From)   \
  GPULAB_PURE To name(From x) {       \
    return __builtin_bit_cast(To, x); \
  }

GPULAB_CONVERSIONS(float, int, int)
GPULAB_CONVERSIONS(float, uint, unsigned)
GPULAB_CONVERSIONS(float, ll, long long)
GPULAB_CONVERSIONS(float, ull, unsigned long long)
GPULAB_CONVERSIONS(double, int, int)
GPULAB_CONVERSIONS(double, uint, unsigned)
GPULAB_CONVERSIONS(double, ll, long long)
GPULAB_CONVERSIONS(double, ull, unsigned long long)
GPULAB_ROUND_TO_LONG(lrint, long, rint)
GPULAB_ROUND_TO_LONG(llrint, long long, rint)
GPULAB_ROUND_TO_LONG(lround, long, round)
GPULAB_ROUND_TO_LONG(llround, long long, round)
GPULAB_CAST(__float_as_int, int, float)
GPULAB_CAST(__float_as_uint, unsigned, float)
GPULAB_CAST(__int_as_float, float, int)
GPULAB_CAST(__uint_as_float, float, unsigned)
GPULAB_CAST(__double_as_longlong, long long, double)
GPULAB_CAST(__longlong_as_double, double, long long)

#undef GPULAB_ROUND
#undef GPULAB_CONVERSIONS
#undef GPULAB_ROUND_TO_LONG
#undef GPULAB_CAST

GPULAB_PURE float __double2float_rn(double x) {
  return (float)x;
}
GPULAB_PURE int __double2hiint(double x) {
  return (int)(__double_as_longlong(x) >> 32);
}
GPULAB_PURE int __double2loint(double x) {
  return (int)__double_as_longlong(x);
}
GPULAB_PURE double __hiloint2double(int high, int low) {
  return __builtin_bit_cast(double, (unsigned long long)high << 32 | (unsigned)low);
}
