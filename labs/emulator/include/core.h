// CUDA's qualifiers, a thread's coordinates, and barriers, for a host compiler.
//
// No system header is included: each would add to every compile, and bring names that NVRTC lacks.
// The source's macros are defined later, so only what a macro here expands to needs a prefix.
#pragma once

#include "calls.h"

// The body takes its caller's line, so that a fault in it is reported there.
#ifdef __clang__
#define GPULAB_INLINE inline __attribute__((always_inline, nodebug))
#else
#define GPULAB_INLINE inline __attribute__((always_inline, artificial))
#endif

// __global__, __device__, __shared__ and __constant__ stay in the text, for rewriting.py.
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __attribute__((aligned(bytes)))
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define NULL 0

typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;

struct uint3 {
  unsigned x, y, z;
};

struct dim3 {
  unsigned x, y, z;
  GPULAB_INLINE constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  GPULAB_INLINE constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  GPULAB_INLINE constexpr operator uint3() const { return {x, y, z}; }
};

#pragma GCC visibility push(default)
extern "C" const uint3 threadIdx, blockIdx, blockDim, gridDim;
#pragma GCC visibility pop
constexpr int warpSize = 32;

GPULAB_INLINE void __syncthreads() {
  gpulab_barrier(0);
}
GPULAB_INLINE int __syncthreads_count(int predicate) {
  return gpulab_barrier(predicate);
}
GPULAB_INLINE int __syncthreads_or(int predicate) {
  return gpulab_barrier(predicate) != 0;
}
GPULAB_INLINE int __syncthreads_and(int predicate) {
  return gpulab_barrier(!predicate) == 0;
}

#define printf gpulab_printf
#define assert(condition) ((condition) ? (void)0 : gpulab_trap(#condition))
GPULAB_INLINE void __trap() {
  gpulab_trap(nullptr);
}
