// Put before every CUDA source: what nvcc's users take for granted, and NVRTC lacks.

// A helper marked __host__ may stand beside the kernels. It is compiled like any other.
#undef __host__
#define __host__

typedef unsigned short ushort;
typedef unsigned uint;
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long long uint64_t;
typedef unsigned long long uintptr_t;

#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define FLT_MAX 3.402823466e+38f
#define FLT_MIN 1.175494351e-38f
#define FLT_EPSILON 1.192092896e-07f
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#define M_PI 3.14159265358979323846

__device__ inline double ceil(int value) {
  return value;
}
__device__ inline double floor(int value) {
  return value;
}
__device__ inline double sqrt(int value) {
  return sqrt((double)value);
}
__device__ inline double pow(int base, int power) {
  return pow((double)base, power);
}

namespace std {
using ::abs, ::ceil, ::exp, ::fabs, ::floor, ::fma, ::log, ::max, ::min, ::pow, ::sqrt, ::tanh;
using ::int16_t, ::int32_t, ::int64_t, ::int8_t, ::ptrdiff_t, ::size_t;
using ::uint16_t, ::uint32_t, ::uint64_t, ::uint8_t;
}  // namespace std
