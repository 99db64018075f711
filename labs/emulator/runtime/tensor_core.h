// A model of a tensor core. Products are exact; they and the old sum are aligned to the largest
// of them and cut off, and so is the result. float32 arithmetic would round, and err less.
#pragma once

#include <cmath>

#include "state.h"

constexpr int MMA_ROWS = 16, MMA_COLUMNS = 8, MMA_DEPTH = 16;
constexpr int ALIGNED_BITS = 25;  // kept after the point: float32's 23, and two more
constexpr int NO_EXPONENT = -300;

inline double power_of_two(int exponent) {
  return __builtin_bit_cast(double, uint64_t(1023 + exponent) << 52);
}

// A row of a, or a column of b.
struct Operands {
  double values[MMA_DEPTH];
  int exponents[MMA_DEPTH];

  void set_pair(int first, unsigned word) {
    for (int i = first; i < first + 2; i++, word >>= 16) {
      const int field = word >> 10 & 31, fraction = word & 1023, exponent = std::max(field, 1) - 15;
      const double finite = (fraction + (field ? 1024 : 0)) * power_of_two(exponent - 10);
      const double size = field < 31 ? finite : fraction ? NAN : INFINITY;
      values[i] = word & 0x8000 ? -size : size;
      exponents[i] = size ? exponent : NO_EXPONENT;
    }
  }
};

inline float truncated_sum(float old, const Operands& row, const Operands& column) {
  double exact = old;
  int largest = old ? int(__builtin_bit_cast(uint32_t, old) >> 23 & 255) - 127 : NO_EXPONENT;
  for (int i = 0; i < MMA_DEPTH; i++) {
    exact += row.values[i] * column.values[i];
    largest = std::max(largest, row.exponents[i] + column.exponents[i]);
  }
  if (!std::isfinite(exact)) return exact;

  const double in_units = power_of_two(ALIGNED_BITS - largest);
  int64_t units = int(old * in_units);
  for (int i = 0; i < MMA_DEPTH; i++) units += int(row.values[i] * column.values[i] * in_units);
  const double sum = units * power_of_two(largest - ALIGNED_BITS);
  return __builtin_bit_cast(double, __builtin_bit_cast(uint64_t, sum) >> 29 << 29);
}

inline void multiply_fragments(gpulab_fragments* (&lanes)[WARP]) {
  Operands rows[MMA_ROWS], columns[MMA_COLUMNS];
  for (int lane = 0; lane < WARP; lane++) {
    const int g = lane / 4, t = lane % 4;
    for (int i = 0; i < 4; i++) rows[g + i % 2 * 8].set_pair(2 * t + i / 2 * 8, lanes[lane]->a[i]);
    for (int i = 0; i < 2; i++) columns[g].set_pair(2 * t + i * 8, lanes[lane]->b[i]);
  }
  for (int lane = 0; lane < WARP; lane++)
    for (int i = 0; i < 4; i++) {
      float& sum = lanes[lane]->d[i];
      sum = truncated_sum(sum, rows[lane / 4 + i / 2 * 8], columns[lane % 4 * 2 + i % 2]);
    }
}
