// Stands in for toolchain/mma.cuh. The runtime multiplies once the whole warp has come.
#pragma once

#include "cuda_fp16.h"

GPULAB_INLINE void mma(float (&mma_d)[4], const half2 (&mma_a)[4], const half2 (&mma_b)[2]) {
  const unsigned *mma_left = (const unsigned*)mma_a, *mma_right = (const unsigned*)mma_b;
  gpulab_fragments mma_held = {{mma_d[0], mma_d[1], mma_d[2], mma_d[3]},
                               {mma_left[0], mma_left[1], mma_left[2], mma_left[3]},
                               {mma_right[0], mma_right[1]}};
  gpulab_warp(gpulab_mma, ~0u, (size_t)&mma_held, 0, warpSize);
  const float* mma_sums = (const float*)&mma_held;
  mma_d[0] = mma_sums[0], mma_d[1] = mma_sums[1], mma_d[2] = mma_sums[2], mma_d[3] = mma_sums[3];
}
