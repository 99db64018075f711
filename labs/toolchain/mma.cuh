// <gpulab_mma.h>: d += a * b on a tensor core, where a is 16 x 16, b is 16 x 8 and d is 16 x 8.
// The whole warp calls it together. With g = lane / 4 and t = lane % 4, a lane holds:
//
//   a[0]  row g,     columns 2t, 2t + 1        b[0]  column g, rows 2t, 2t + 1
//   a[1]  row g + 8, columns 2t, 2t + 1        b[1]  column g, rows 2t + 8, 2t + 9
//   a[2]  row g,     columns 2t + 8, 2t + 9    d[0], d[1]  row g,     columns 2t, 2t + 1
//   a[3]  row g + 8, columns 2t + 8, 2t + 9    d[2], d[3]  row g + 8, columns 2t, 2t + 1
#pragma once

#include <cuda_fp16.h>

// The source's macros apply here too, so the names are long.
__device__ __forceinline__ void mma(float (&mma_d)[4], const half2 (&mma_a)[4],
                                    const half2 (&mma_b)[2]) {
  [[maybe_unused]] const auto mma_left = (const unsigned*)mma_a, mma_right = (const unsigned*)mma_b;
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(mma_d[0]), "+f"(mma_d[1]), "+f"(mma_d[2]), "+f"(mma_d[3])
      : "r"(mma_left[0]), "r"(mma_left[1]), "r"(mma_left[2]), "r"(mma_left[3]), "r"(mma_right[0]),
        "r"(mma_right[1]));
#elif __CUDA_ARCH__ >= 750  // Turing's instruction is half as deep
#pragma unroll
  for (int mma_i = 0; mma_i < 2; mma_i++)
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(mma_d[0]), "+f"(mma_d[1]), "+f"(mma_d[2]), "+f"(mma_d[3])
        : "r"(mma_left[2 * mma_i]), "r"(mma_left[2 * mma_i + 1]), "r"(mma_right[mma_i]));
#else  // Volta has neither, so its lanes fetch what they need from each other, slowly
  unsigned mma_lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(mma_lane));
#pragma unroll 1
  for (int mma_t = 0; mma_t < 4; mma_t++)
#pragma unroll
    for (int mma_i = 0; mma_i < 8; mma_i++) {
      const int mma_sum = mma_i % 4, mma_part = mma_i / 4;
      const float2 mma_row = __half22float2(
          __shfl_sync(~0u, mma_a[2 * mma_part + mma_sum / 2], mma_lane / 4 * 4 + mma_t));
      const float2 mma_column = __half22float2(
          __shfl_sync(~0u, mma_b[mma_part], (mma_lane % 4 * 2 + mma_sum % 2) * 4 + mma_t));
      mma_d[mma_sum] += mma_row.x * mma_column.x + mma_row.y * mma_column.y;
    }
#endif
}
