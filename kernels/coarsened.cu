// One thread per pixel of MAPS output maps, so that each input it loads is used MAPS times.
// Block (b, g, i) computes group g of image b's maps, for a run of blockDim.x pixels.
#ifndef MAPS
#define MAPS 4
#endif
#ifndef K  // known when compiling, so that the loops over p and q unroll
#define K 5
#endif

__global__ void conv_coarsened(float* y, const float* x, const float* k, int M, int C, int H,
                               int W) {
  const int W_out = W - K + 1, N = (H - K + 1) * W_out;
  // BEGIN SOLUTION
  const size_t b = blockIdx.x;
  const int first = blockIdx.y * MAPS, n = blockIdx.z * blockDim.x + threadIdx.x;
  if (n >= N) return;
  const float* corner = x + b * C * H * W + n / W_out * W + n % W_out;  // of pixel n's patch

  float sums[MAPS] = {};
  for (int c = 0; c < C; c++)
#pragma unroll
    for (int p = 0; p < K; p++)
#pragma unroll
      for (int q = 0; q < K; q++) {
        const float input = corner[(c * H + p) * W + q];
#pragma unroll
        for (int i = 0; i < MAPS; i++) {
          const int m = min(first + i, M - 1);  // a short last group repeats the last map
          sums[i] += input * k[(m * C + c) * K * K + p * K + q];
        }
      }

#pragma unroll
  for (int i = 0; i < MAPS; i++)
    if (first + i < M) y[(b * M + first + i) * N + n] = sums[i];
  // END SOLUTION
}
