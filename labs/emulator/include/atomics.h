// Atomic operations. One thread runs at a time, so all three scopes behave alike.
#pragma once

#include "pure.h"
#include "vectors.h"

template <class Type>
GPULAB_INLINE Type gpulab_begin_atomic(Type* address) {
  return __builtin_bit_cast(Type, (gpulab_bits<Type>)gpulab_atomic_load(address, sizeof(Type)));
}
template <class Type>
GPULAB_INLINE void gpulab_end_atomic(Type* address, Type value) {
  gpulab_atomic_store(address, sizeof(Type), __builtin_bit_cast(gpulab_bits<Type>, value));
}

template <class Type>
GPULAB_PURE Type gpulab_select(bool condition, Type chosen, Type otherwise) {
  return condition ? chosen : otherwise;
}

#define GPULAB_SCOPES(DEFINE, name, ...)               \
  GPULAB_REPLACEABLE DEFINE(name, __VA_ARGS__)         \
  GPULAB_REPLACEABLE DEFINE(name##_block, __VA_ARGS__) \
  GPULAB_REPLACEABLE DEFINE(name##_system, __VA_ARGS__)

#define GPULAB_UPDATE(name, Type, updated)             \
  GPULAB_INLINE Type name(Type* address, Type value) { \
    Type old = gpulab_begin_atomic(address);           \
    gpulab_end_atomic(address, updated);               \
    return old;                                        \
  }

#define GPULAB_SWAP(name, Type)                                             \
  GPULAB_INLINE Type name(Type* address, Type expected, Type value) {       \
    Type old = gpulab_begin_atomic(address);                                \
    gpulab_end_atomic(address, gpulab_select(old == expected, value, old)); \
    return old;                                                             \
  }

// A GPU too promises only that each element's sum is atomic.
#define GPULAB_ADD_IN_PAIRS(name, Type)                                      \
  GPULAB_INLINE Type name(Type* address, Type value) {                       \
    float2 low = atomicAdd((float2*)address, float2{value.x, value.y});      \
    float2 high = atomicAdd((float2*)address + 1, float2{value.z, value.w}); \
    return {low.x, low.y, high.x, high.y};                                   \
  }

#define GPULAB_ATOMIC(name, Type, updated) GPULAB_SCOPES(GPULAB_UPDATE, name, Type, updated)

#define GPULAB_ADD_AND_EXCHANGE(Type)         \
  GPULAB_ATOMIC(atomicAdd, Type, old + value) \
  GPULAB_ATOMIC(atomicExch, Type, value)

#define GPULAB_ORDER_AND_LOGIC(Type)                                     \
  GPULAB_ATOMIC(atomicMin, Type, gpulab_select(value < old, value, old)) \
  GPULAB_ATOMIC(atomicMax, Type, gpulab_select(value > old, value, old)) \
  GPULAB_ATOMIC(atomicAnd, Type, (old & value))                          \
  GPULAB_ATOMIC(atomicOr, Type, (old | value))                           \
  GPULAB_ATOMIC(atomicXor, Type, (old ^ value))

GPULAB_ADD_AND_EXCHANGE(int)
GPULAB_ADD_AND_EXCHANGE(unsigned)
GPULAB_ADD_AND_EXCHANGE(unsigned long long)
GPULAB_ADD_AND_EXCHANGE(float)
GPULAB_ORDER_AND_LOGIC(int)
GPULAB_ORDER_AND_LOGIC(unsigned)
GPULAB_ORDER_AND_LOGIC(long long)
GPULAB_ORDER_AND_LOGIC(unsigned long long)
GPULAB_ATOMIC(atomicAdd, double, old + value)
GPULAB_ATOMIC(atomicAdd, float2, (float2{old.x + value.x, old.y + value.y}))
GPULAB_ATOMIC(atomicSub, int, old - value)
GPULAB_ATOMIC(atomicSub, unsigned, old - value)
GPULAB_ATOMIC(atomicInc, unsigned, gpulab_select(old >= value, 0u, old + 1))
GPULAB_ATOMIC(atomicDec, unsigned, gpulab_select((old == 0) | (old > value), value, old - 1))
GPULAB_SCOPES(GPULAB_ADD_IN_PAIRS, atomicAdd, float4)
GPULAB_SCOPES(GPULAB_SWAP, atomicCAS, int)
GPULAB_SCOPES(GPULAB_SWAP, atomicCAS, unsigned)
GPULAB_SCOPES(GPULAB_SWAP, atomicCAS, unsigned long long)
GPULAB_REPLACEABLE GPULAB_SWAP(atomicCAS, unsigned short)

#undef GPULAB_SCOPES
#undef GPULAB_UPDATE
#undef GPULAB_SWAP
#undef GPULAB_ADD_IN_PAIRS
#undef GPULAB_ATOMIC
#undef GPULAB_ADD_AND_EXCHANGE
#undef GPULAB_ORDER_AND_LOGIC
