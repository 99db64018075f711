// Between a half's 16 bits and a double, which holds every half, float and int exactly.
#pragma once

#include "pure.h"

enum gpulab_rounding { gpulab_rn, gpulab_rz, gpulab_rd, gpulab_ru };

GPULAB_PURE double gpulab_widen(unsigned short bits) {
  unsigned long long size = bits & 0x7fff;
  if (size > 0x7c00) return __builtin_nan("");
  double value = size < 0x400     ? (int)size * 0x1p-24
                 : size == 0x7c00 ? __builtin_inf()
                                  : __builtin_bit_cast(double, (size + ((1023 - 15) << 10)) << 42);
  return bits & 0x8000 ? -value : value;
}

GPULAB_PURE unsigned short gpulab_narrow(double value, gpulab_rounding rounding = gpulab_rn) {
  if (value != value) return 0x7fff;
  auto bits = __builtin_bit_cast(unsigned long long, value);
  unsigned sign = bits >> 48 & 0x8000;
  int exponent = (int)(bits >> 52 & 0x7ff) - 1023;
  bool outwards = rounding == (sign ? gpulab_rd : gpulab_ru);
  if (exponent == 1024) return sign | 0x7c00;
  if (exponent > 15) return sign | (outwards || rounding == gpulab_rn ? 0x7c00 : 0x7bff);
  if (exponent < -25) return sign | (outwards && value != 0);

  // The leading one adds to the exponent's field, as does a carry out of the rounding.
  unsigned long long significand = (bits & ((1ull << 52) - 1)) | 1ull << 52;
  int dropped = exponent < -14 ? 28 - exponent : 42;
  unsigned size = (exponent < -14 ? 0 : (exponent + 14) << 10) + (unsigned)(significand >> dropped);
  unsigned long long rest = significand << (64 - dropped), tie = 1ull << 63;
  if (rounding == gpulab_rn) outwards = rest > tie || (rest == tie && size % 2);
  return sign | (size + (outwards && rest));
}
