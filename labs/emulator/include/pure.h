// How the library keeps its own work out of the checks and the counts.
//
// A function that touches its caller's memory, or takes or returns a struct, is GPULAB_INLINE and
// has no branch, which would count as the caller's divergence. One on scalars alone is GPULAB_PURE.
#pragma once

#include "core.h"

#ifdef __clang__
#define GPULAB_PURE inline __attribute__((no_sanitize("thread", "undefined", "coverage")))
#elif __has_attribute(no_sanitize_coverage)
#define GPULAB_PURE inline __attribute__((no_sanitize("thread", "undefined"), no_sanitize_coverage))
#else
#define GPULAB_PURE inline __attribute__((no_sanitize("thread", "undefined")))
#endif

// NVRTC lets a source define its own min(int, int). A template gives way to such a function.
#define GPULAB_REPLACEABLE template <int = 0>

template <class Type>
struct gpulab_identity {
  using type = Type;
};

template <size_t bytes>
struct gpulab_word;
template <>
struct gpulab_word<2> : gpulab_identity<unsigned short> {};
template <>
struct gpulab_word<4> : gpulab_identity<unsigned> {};
template <>
struct gpulab_word<8> : gpulab_identity<unsigned long long> {};

// The unsigned integer as wide as Type, in which its values pass to and from the runtime.
template <class Type>
using gpulab_bits = typename gpulab_word<sizeof(Type)>::type;
