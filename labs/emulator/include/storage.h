// Where rewriting.py moves the source's arrays to: between gaps, and known to the runtime.
#pragma once

#include "core.h"

#define GPULAB_UNSEEN __attribute__((no_sanitize("thread", "undefined")))

template <class T>
struct gpulab_shape {
  typedef T plain;
  static constexpr size_t element = sizeof(T);
};
template <class T>
struct gpulab_shape<const T> : gpulab_shape<T> {};
template <class T>
struct gpulab_shape<T&> : gpulab_shape<T> {};
template <class T>
struct gpulab_shape<T[]> : gpulab_shape<T> {};
template <class T, size_t n>
struct gpulab_shape<T[n]> : gpulab_shape<T> {
  typedef typename gpulab_shape<T>::plain plain[n];
};
template <class T, size_t n>
struct gpulab_shape<const T[n]> : gpulab_shape<T[n]> {};

// The function's own name spells out T, and so the array's extents.
template <class T>
GPULAB_UNSEEN int gpulab_announce(int space, int declaration, const volatile void* begin,
                                  size_t size, const volatile void* initial) {
  return gpulab_declare(space, declaration, __PRETTY_FUNCTION__, (void*)begin, size,
                        gpulab_shape<T>::element, (const void*)initial);
}

template <class T>
struct gpulab_static {
  alignas(256) char bytes[gpulab_static_gap + sizeof(T) + gpulab_static_gap];
};

template <class T>
struct gpulab_automatic {
  static constexpr size_t gap = gpulab_local_gap(sizeof(T));
  alignas(16) char bytes[gap + sizeof(T) + gap];

  GPULAB_INLINE gpulab_automatic(int declaration, T& initial) {
    gpulab_announce<T>(gpulab_local, declaration, bytes + gap, sizeof(T), &initial);
  }
  GPULAB_INLINE ~gpulab_automatic() { gpulab_forget_local(); }
  GPULAB_INLINE T& value() { return *(T*)(bytes + gap); }
};
