// The channels of each output are shared among the SLICES rows of a block. A row is a warp, whose
// lanes take neighbouring outputs. The rows then fold their sums together, halving each round.
#ifndef SLICES  // a power of two
#define SLICES 4
#endif

__global__ void conv_tree(float* y, const float* x, const float* k, int M, int C, int H, int W,
                          int K) {
  const int W_out = W - K + 1, N = (H - K + 1) * W_out;
  const size_t b = blockIdx.x;
  const int lane = threadIdx.x, slice = threadIdx.y, m = blockIdx.y, n = blockIdx.z * 32 + lane;

  float sum = 0.0f;  // a thread with no output or no channel keeps it
  for (int c = slice; c < C && n < N; c += SLICES) {
    const float* patch = x + ((b * C + c) * H + n / W_out) * W + n % W_out;
    const float* filter = k + (m * C + c) * K * K;
    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++) sum += patch[p * W + q] * filter[p * K + q];
  }

  __shared__ float sums[SLICES][32];
  // BEGIN SOLUTION
  sums[slice][lane] = sum;
  for (int active = SLICES / 2; active > 0; active /= 2) {
    __syncthreads();  // the previous round's sums are written
    if (slice < active) sums[slice][lane] += sums[slice + active][lane];
  }
  if (slice == 0 && n < N) y[(b * M + m) * N + n] = sums[0][lane];
  // END SOLUTION
}
