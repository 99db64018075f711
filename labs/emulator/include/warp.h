// Shuffles, votes, matches and reductions among the lanes of a warp.
#pragma once

#include "pure.h"

GPULAB_INLINE void __syncwarp(unsigned mask = ~0u) {
  gpulab_warp(gpulab_syncwarp, mask, 0, 0, warpSize);
}
GPULAB_INLINE unsigned __activemask() {
  return (unsigned)gpulab_warp(gpulab_activemask, ~0u, 0, 0, warpSize);
}

GPULAB_INLINE unsigned __ballot_sync(unsigned mask, int predicate) {
  return (unsigned)gpulab_warp(gpulab_ballot, mask, predicate != 0, 0, warpSize);
}
GPULAB_INLINE int __any_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, predicate) != 0;
}
// A lane that has exited casts no vote, so the ballot cannot be compared with the mask.
GPULAB_INLINE int __all_sync(unsigned mask, int predicate) {
  return __ballot_sync(mask, !predicate) == 0;
}
GPULAB_INLINE int __uni_sync(unsigned mask, int predicate) {
  int all = __all_sync(mask, predicate);
  return all | __all_sync(mask, !predicate);
}

// Never called: these choose the type in which a value crosses lanes, as CUDA's overloads do.
int gpulab_lane_value(int);
unsigned gpulab_lane_value(unsigned);
long gpulab_lane_value(long);
unsigned long gpulab_lane_value(unsigned long);
long long gpulab_lane_value(long long);
unsigned long long gpulab_lane_value(unsigned long long);
float gpulab_lane_value(float);
double gpulab_lane_value(double);

#define GPULAB_SHUFFLE(name, Operand)                                                     \
  template <class Given, class Type = decltype(gpulab_lane_value(*(Given*)0))>            \
  GPULAB_INLINE Type __##name##_sync(unsigned mask, Given value, Operand operand,         \
                                     int width = warpSize) {                              \
    auto bits = __builtin_bit_cast(gpulab_bits<Type>, (Type)value);                       \
    return __builtin_bit_cast(                                                            \
        Type, (gpulab_bits<Type>)gpulab_warp(gpulab_##name, mask, bits, operand, width)); \
  }

GPULAB_SHUFFLE(shfl, int)
GPULAB_SHUFFLE(shfl_up, unsigned)
GPULAB_SHUFFLE(shfl_down, unsigned)
GPULAB_SHUFFLE(shfl_xor, int)

template <class Given, class Type = decltype(gpulab_lane_value(*(Given*)0))>
GPULAB_INLINE unsigned __match_any_sync(unsigned mask, Given value) {
  auto bits = __builtin_bit_cast(gpulab_bits<Type>, (Type)value);
  return (unsigned)gpulab_warp(gpulab_match_any, mask, bits, 0, warpSize);
}

template <class Given>
GPULAB_INLINE unsigned __match_all_sync(unsigned mask, Given value, int* predicate) {
  unsigned peers = __match_any_sync(mask, value);
  int same = peers == __ballot_sync(mask, 1);
  *predicate = same;
  return peers * same;
}

#define GPULAB_REDUCE(name, Integer)                                                        \
  GPULAB_INLINE Integer __reduce_##name##_sync(unsigned mask, Integer value) {              \
    return (Integer)gpulab_warp(gpulab_reduce_##name, mask, (long long)value, 0, warpSize); \
  }

GPULAB_REDUCE(add, int)
GPULAB_REDUCE(min, int)
GPULAB_REDUCE(max, int)
GPULAB_REDUCE(add, unsigned)
GPULAB_REDUCE(min, unsigned)
GPULAB_REDUCE(max, unsigned)
GPULAB_REDUCE(and, unsigned)
GPULAB_REDUCE(or, unsigned)
GPULAB_REDUCE(xor, unsigned)

#undef GPULAB_SHUFFLE
#undef GPULAB_REDUCE
