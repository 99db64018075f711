// __half and __half2, with CUDA's implicit conversions, so that the same expressions are ambiguous.
#pragma once

#include "conversions.h"
#include "half_bits.h"

struct __half_raw {
  unsigned short x;
};

struct alignas(4) __half2_raw {
  unsigned short x, y;
};

#define GPULAB_FROM(Number) \
  GPULAB_INLINE __half(Number value) : __x(gpulab_narrow((double)value)) {}

#define GPULAB_INTEGER(Integer)                                                   \
  GPULAB_INLINE operator Integer() const {                                        \
    return gpulab_to_integer<Integer>(__builtin_trunc(gpulab_widen(__x)), false); \
  }

#define GPULAB_INTEGERS(Integer) \
  GPULAB_FROM(Integer)           \
  GPULAB_FROM(unsigned Integer)  \
  GPULAB_INTEGER(Integer)        \
  GPULAB_INTEGER(unsigned Integer)

struct __half {
  unsigned short __x;

  __half() = default;
  GPULAB_FROM(float)
  GPULAB_FROM(double)
  GPULAB_INTEGERS(short)
  GPULAB_INTEGERS(int)
  GPULAB_INTEGERS(long)
  GPULAB_INTEGERS(long long)
  GPULAB_INTEGER(char)
  GPULAB_INTEGER(signed char)
  GPULAB_INTEGER(unsigned char)
  GPULAB_INLINE operator float() const { return (float)gpulab_widen(__x); }
  GPULAB_INLINE constexpr operator bool() const { return (__x & 0x7fff) != 0; }

  // A volatile half is read and written by way of __half_raw.
  GPULAB_INLINE constexpr __half(const __half_raw& raw) : __x(raw.x) {}
  GPULAB_INLINE operator __half_raw() const { return {__x}; }
  GPULAB_INLINE operator __half_raw() const volatile { return {__x}; }
  GPULAB_INLINE __half& operator=(const __half_raw& raw) {
    __x = raw.x;
    return *this;
  }
  GPULAB_INLINE volatile __half& operator=(const __half_raw& raw) volatile {
    __x = raw.x;
    return *this;
  }
};

#undef GPULAB_FROM
#undef GPULAB_INTEGER
#undef GPULAB_INTEGERS

struct alignas(4) __half2 {
  __half x, y;

  __half2() = default;
  GPULAB_INLINE constexpr __half2(__half a, __half b) : x(a), y(b) {}
  GPULAB_INLINE __half2(__half2_raw raw) { *this = __builtin_bit_cast(__half2, raw); }
  GPULAB_INLINE operator __half2_raw() const {
    __half2 whole = *this;
    return {whole.x.__x, whole.y.__x};
  }
};

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;
typedef __half_raw __nv_half_raw;
typedef __half2_raw __nv_half2_raw;

// Unlike a constructor, these need no object in memory, whose every access would be checked.
GPULAB_INLINE __half gpulab_half(unsigned short bits) {
  return __builtin_bit_cast(__half, bits);
}
GPULAB_INLINE __half2 gpulab_half2(unsigned x, unsigned y) {
  return __builtin_bit_cast(__half2, x | y << 16);
}
