// Half precision, in software. Stands in for CUDA's header of this name.
#pragma once

#include "atomics.h"
#include "half_arithmetic.h"
#include "half_comparisons.h"
#include "half_conversions.h"

// With these, the shuffles in warp.h take halves.
__half gpulab_lane_value(__half);
__half2 gpulab_lane_value(__half2);

#define GPULAB_ATOMIC_ADD(Half)                                                \
  GPULAB_REPLACEABLE GPULAB_INLINE Half atomicAdd(Half* address, Half value) { \
    Half old = gpulab_begin_atomic(address);                                   \
    gpulab_end_atomic(address, old + value);                                   \
    return old;                                                                \
  }

GPULAB_ATOMIC_ADD(__half)
GPULAB_ATOMIC_ADD(__half2)

#undef GPULAB_ATOMIC_ADD
