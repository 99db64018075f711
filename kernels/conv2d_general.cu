// For the shapes that no specialised kernel takes. A thread computes one pixel of MAPS maps, and
// strides over the grid. Every size is an argument and every index has 64 bits.
constexpr int MAPS = 4;
constexpr int TERMS = 256;  // a long sum is made of short ones, so that its error grows slowly
typedef long long Size;

__global__ void conv_general(float* __restrict__ y, const float* __restrict__ x,
                             const float* __restrict__ k, Size B, Size M, Size C, Size H, Size W,
                             Size K) {
  const Size W_out = W - K + 1, N = (H - K + 1) * W_out, groups = (M + MAPS - 1) / MAPS;
  const Size threads = (Size)gridDim.x * blockDim.x;
  for (Size t = (Size)blockIdx.x * blockDim.x + threadIdx.x; t < B * groups * N; t += threads) {
    const Size n = t % N, first = t / N % groups * MAPS, b = t / N / groups;
    const float* inputs = x + (b * C * H + n / W_out) * W + n % W_out;
    const float* filters[MAPS];
#pragma unroll
    for (int i = 0; i < MAPS; i++) filters[i] = k + min(first + i, M - 1) * C * K * K;

    float totals[MAPS] = {}, sums[MAPS] = {};
    Size l = 0, added = 0;
    for (Size c = 0; c < C; c++, inputs += (H - K) * W)
      for (Size p = 0; p < K; p++, inputs += W) {
        for (Size q = 0; q < K; q++, l++)
#pragma unroll
          for (int i = 0; i < MAPS; i++) sums[i] += inputs[q] * filters[i][l];
        if (l - added < TERMS) continue;
#pragma unroll
        for (int i = 0; i < MAPS; i++) totals[i] += sums[i], sums[i] = 0.0f;
        added = l;
      }

#pragma unroll
    for (int i = 0; i < MAPS; i++)
      if (first + i < M) y[(b * M + first + i) * N + n] = totals[i] + sums[i];
  }
}
