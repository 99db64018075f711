// The little of the C++ library that NVRTC has built in, and a hint to the optimiser.
#pragma once

#include "pure.h"

template <class Type>
struct gpulab_referent : gpulab_identity<Type> {};
template <class Type>
struct gpulab_referent<Type&> : gpulab_identity<Type> {};
template <class Type>
struct gpulab_referent<Type&&> : gpulab_identity<Type> {};

namespace std {
template <class Type>
GPULAB_INLINE constexpr typename gpulab_referent<Type>::type&& move(Type&& value) noexcept {
  return static_cast<typename gpulab_referent<Type>::type&&>(value);
}

template <class Type>
GPULAB_INLINE constexpr Type&& forward(typename gpulab_referent<Type>::type& value) noexcept {
  return static_cast<Type&&>(value);
}

template <class Type>
GPULAB_INLINE constexpr Type&& forward(typename gpulab_referent<Type>::type&& value) noexcept {
  return static_cast<Type&&>(value);
}

// The compiler fills in the two members, and expects them in this order.
template <class Type>
class initializer_list {
  const Type* first = nullptr;
  size_t count = 0;

 public:
  using value_type = Type;
  using iterator = const Type*;
  using const_iterator = const Type*;
  GPULAB_INLINE constexpr initializer_list() {}
  GPULAB_INLINE constexpr size_t size() const { return count; }
  GPULAB_INLINE constexpr const Type* begin() const { return first; }
  GPULAB_INLINE constexpr const Type* end() const { return first + count; }
};
}  // namespace std

GPULAB_PURE void* operator new(size_t, void* place) noexcept {
  return place;
}
GPULAB_PURE void* operator new[](size_t, void* place) noexcept {
  return place;
}

#ifndef __clang__
GPULAB_PURE void __builtin_assume(bool) {}
#endif
