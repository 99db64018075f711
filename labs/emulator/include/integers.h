// min, max and abs of integers, and the integer intrinsics.
#pragma once

#include "pure.h"
#include "vectors.h"

#define GPULAB_MIN_MAX(prefix, Result, First, Second)                    \
  GPULAB_REPLACEABLE GPULAB_PURE Result prefix##min(First a, Second b) { \
    return (Result)a < (Result)b ? a : b;                                \
  }                                                                      \
  GPULAB_REPLACEABLE GPULAB_PURE Result prefix##max(First a, Second b) { \
    return (Result)a > (Result)b ? a : b;                                \
  }

// As in CUDA, signs may be mixed and widths may not.
#define GPULAB_MIXED_MIN_MAX(Integer)                                    \
  GPULAB_MIN_MAX(, Integer, Integer, Integer)                            \
  GPULAB_MIN_MAX(, unsigned Integer, unsigned Integer, unsigned Integer) \
  GPULAB_MIN_MAX(, unsigned Integer, unsigned Integer, Integer)          \
  GPULAB_MIN_MAX(, unsigned Integer, Integer, unsigned Integer)

#define GPULAB_ABS(name, Integer)                          \
  GPULAB_REPLACEABLE GPULAB_PURE Integer name(Integer a) { \
    return a < 0 ? -a : a;                                 \
  }

GPULAB_MIXED_MIN_MAX(int)
GPULAB_MIXED_MIN_MAX(long)
GPULAB_MIXED_MIN_MAX(long long)
GPULAB_MIN_MAX(u, unsigned, unsigned, unsigned)
GPULAB_MIN_MAX(ll, long long, long long, long long)
GPULAB_MIN_MAX(ull, unsigned long long, unsigned long long, unsigned long long)
GPULAB_ABS(abs, int)
GPULAB_ABS(abs, long)
GPULAB_ABS(abs, long long)
GPULAB_ABS(labs, long)
GPULAB_ABS(llabs, long long)

#undef GPULAB_MIN_MAX
#undef GPULAB_MIXED_MIN_MAX
#undef GPULAB_ABS

GPULAB_PURE int __popc(unsigned a) {
  return __builtin_popcount(a);
}
GPULAB_PURE int __popcll(unsigned long long a) {
  return __builtin_popcountll(a);
}
GPULAB_PURE int __clz(int a) {
  return a ? __builtin_clz(a) : 32;
}
GPULAB_PURE int __clzll(long long a) {
  return a ? __builtin_clzll(a) : 64;
}
GPULAB_PURE int __ffs(int a) {
  return a ? __builtin_ctz(a) + 1 : 0;
}
GPULAB_PURE int __ffsll(long long a) {
  return a ? __builtin_ctzll(a) + 1 : 0;
}
GPULAB_PURE unsigned __brev(unsigned a) {
  a = (a & 0x55555555) << 1 | (a >> 1 & 0x55555555);
  a = (a & 0x33333333) << 2 | (a >> 2 & 0x33333333);
  return __builtin_bswap32((a & 0x0f0f0f0f) << 4 | (a >> 4 & 0x0f0f0f0f));
}
GPULAB_PURE unsigned long long __brevll(unsigned long long a) {
  return (unsigned long long)__brev((unsigned)a) << 32 | __brev((unsigned)(a >> 32));
}

GPULAB_PURE int __mul24(int a, int b) {
  return ((int)((unsigned)a << 8) >> 8) * ((int)((unsigned)b << 8) >> 8);
}
GPULAB_PURE unsigned __umul24(unsigned a, unsigned b) {
  return (a & 0xffffff) * (b & 0xffffff);
}
GPULAB_PURE int __mulhi(int a, int b) {
  return (int)((long long)a * b >> 32);
}
GPULAB_PURE unsigned __umulhi(unsigned a, unsigned b) {
  return (unsigned)((unsigned long long)a * b >> 32);
}
GPULAB_PURE long long __mul64hi(long long a, long long b) {
  return (long long)((__int128)a * b >> 64);
}
GPULAB_PURE unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned long long)((unsigned __int128)a * b >> 64);
}

#define GPULAB_MEANS_AND_DISTANCE(prefix, Integer)                     \
  GPULAB_PURE Integer prefix##hadd(Integer a, Integer b) {             \
    return (Integer)(((long long)a + b) >> 1);                         \
  }                                                                    \
  GPULAB_PURE Integer prefix##rhadd(Integer a, Integer b) {            \
    return (Integer)(((long long)a + b + 1) >> 1);                     \
  }                                                                    \
  GPULAB_PURE unsigned prefix##sad(Integer a, Integer b, unsigned c) { \
    return (a > b ? a - b : b - a) + c;                                \
  }

GPULAB_MEANS_AND_DISTANCE(__, int)
GPULAB_MEANS_AND_DISTANCE(__u, unsigned)

#undef GPULAB_MEANS_AND_DISTANCE

// The 32 bits of high:low from bit `first` up.
GPULAB_PURE unsigned gpulab_window(unsigned low, unsigned high, unsigned first) {
  return (unsigned)(((unsigned long long)high << 32 | low) >> first);
}
GPULAB_PURE unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return gpulab_window(low, high, 32 - shift % 32);
}
GPULAB_PURE unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return gpulab_window(low, high, 32 - umin(shift, 32));
}
GPULAB_PURE unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return gpulab_window(low, high, shift % 32);
}
GPULAB_PURE unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return gpulab_window(low, high, umin(shift, 32));
}
GPULAB_PURE unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned result = 0;
  for (int i = 0; i < 4; ++i)
    result |= (gpulab_window(low, high, 8 * (selector >> 4 * i & 7)) & 0xff) << 8 * i;
  return result;
}

// c plus the products of the elements packed in a with as many bytes of b.
template <class Element, class Byte>
GPULAB_PURE unsigned gpulab_dot(unsigned a, unsigned b, unsigned c) {
  for (unsigned i = 0; i < 4 / sizeof(Element); ++i)
    c += (Element)(a >> 8 * sizeof(Element) * i) * (Byte)(b >> 8 * i);
  return c;
}

#define GPULAB_DOT(name, Integer, Vector, Bytes, skipped)                           \
  GPULAB_PURE Integer name(Integer a, Integer b, Integer c) {                       \
    return gpulab_dot<decltype(Vector::x), decltype(Bytes::x)>(a, b >> skipped, c); \
  }                                                                                 \
  GPULAB_INLINE Integer name(Vector a, Bytes b, Integer c) {                        \
    return name(__builtin_bit_cast(Integer, a), __builtin_bit_cast(Integer, b), c); \
  }

GPULAB_DOT(__dp4a, int, char4, char4, 0)
GPULAB_DOT(__dp4a, unsigned, uchar4, uchar4, 0)
GPULAB_DOT(__dp2a_lo, int, short2, char4, 0)
GPULAB_DOT(__dp2a_lo, unsigned, ushort2, uchar4, 0)
GPULAB_DOT(__dp2a_hi, int, short2, char4, 16)
GPULAB_DOT(__dp2a_hi, unsigned, ushort2, uchar4, 16)

#undef GPULAB_DOT
