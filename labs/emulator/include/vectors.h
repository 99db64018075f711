// char1 to double4, with CUDA's sizes and alignments, and their make_ functions.
#pragma once

#include "core.h"

#define GPULAB_VECTOR3(name, Element) \
  struct name {                       \
    Element x, y, z;                  \
  };

#define GPULAB_VECTOR4(name, Element, alignment)                               \
  struct alignas(alignment) name {                                             \
    Element x, y, z, w;                                                        \
  };                                                                           \
  GPULAB_INLINE name make_##name(Element x, Element y, Element z, Element w) { \
    return {x, y, z, w};                                                       \
  }

#define GPULAB_VECTORS_BESIDE3(name, Element)                             \
  struct name##1 {                                                        \
    Element x;                                                            \
  };                                                                      \
  struct alignas(2 * sizeof(Element)) name##2 {                           \
    Element x, y;                                                         \
  };                                                                      \
  GPULAB_INLINE name##1 make_##name##1(Element x) {                       \
    return {x};                                                           \
  }                                                                       \
  GPULAB_INLINE name##2 make_##name##2(Element x, Element y) {            \
    return {x, y};                                                        \
  }                                                                       \
  GPULAB_INLINE name##3 make_##name##3(Element x, Element y, Element z) { \
    return {x, y, z};                                                     \
  }                                                                       \
  GPULAB_VECTOR4(name##4, Element, sizeof(Element) < 4 ? 4 * sizeof(Element) : 16)

#define GPULAB_VECTORS(name, Element) \
  GPULAB_VECTOR3(name##3, Element)    \
  GPULAB_VECTORS_BESIDE3(name, Element)

// CUDA 13 has a choice of alignments for four 8-byte elements.
#define GPULAB_WIDE_VECTORS(name, Element) \
  GPULAB_VECTORS(name, Element)            \
  GPULAB_VECTOR4(name##4_16a, Element, 16) \
  GPULAB_VECTOR4(name##4_32a, Element, 32)

GPULAB_VECTORS(char, signed char)
GPULAB_VECTORS(uchar, unsigned char)
GPULAB_VECTORS(short, short)
GPULAB_VECTORS(ushort, unsigned short)
GPULAB_VECTORS(int, int)
GPULAB_VECTORS_BESIDE3(uint, unsigned)  // uint3 is in core.h
GPULAB_VECTORS(float, float)
GPULAB_WIDE_VECTORS(long, long)
GPULAB_WIDE_VECTORS(ulong, unsigned long)
GPULAB_WIDE_VECTORS(longlong, long long)
GPULAB_WIDE_VECTORS(ulonglong, unsigned long long)
GPULAB_WIDE_VECTORS(double, double)

#undef GPULAB_VECTOR3
#undef GPULAB_VECTOR4
#undef GPULAB_VECTORS_BESIDE3
#undef GPULAB_VECTORS
#undef GPULAB_WIDE_VECTORS
