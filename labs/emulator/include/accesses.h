// Loads and stores with cache hints, which change nothing here, and memcpy and memset.
#pragma once

#include "pure.h"

#define GPULAB_LOAD(name)                        \
  template <class Type>                          \
  GPULAB_INLINE Type name(const Type* address) { \
    return *address;                             \
  }

#define GPULAB_STORE(name)                                                             \
  template <class Type>                                                                \
  GPULAB_INLINE void name(Type* address, typename gpulab_identity<Type>::type value) { \
    *address = value;                                                                  \
  }

GPULAB_LOAD(__ldg)
GPULAB_LOAD(__ldca)
GPULAB_LOAD(__ldcg)
GPULAB_LOAD(__ldcs)
GPULAB_LOAD(__ldcv)
GPULAB_LOAD(__ldlu)
GPULAB_STORE(__stcg)
GPULAB_STORE(__stcs)
GPULAB_STORE(__stwb)
GPULAB_STORE(__stwt)

#undef GPULAB_LOAD
#undef GPULAB_STORE

// A GPU too loops over the bytes, unless it can prove an alignment, so these loops may be counted.
GPULAB_REPLACEABLE GPULAB_INLINE void* memcpy(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((char*)to)[i] = ((const char*)from)[i];
  return to;
}

GPULAB_REPLACEABLE GPULAB_INLINE void* memset(void* to, int value, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) ((char*)to)[i] = (char)value;
  return to;
}
