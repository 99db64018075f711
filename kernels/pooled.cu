// Layer 1, its 2 x 2 max pool and its tanh, in one kernel that reads the images as bytes. A thread
// computes one pooled pixel of every map, so the four sums of a window never leave its registers:
//
//   x  . . . .
//      . . . .   K + 1 rows         sums  a b    ->    y  tanh(max(a, b, c, d))
//      . . . .   and columns              c d
//      . . . .
#ifndef M  // layer 1, so that this cell compiles by itself
#define M 12
#define H 70
#define W 70
#define K 5
#endif

constexpr int H_pooled = (H - K + 1) / 2, W_pooled = (W - K + 1) / 2, N = H_pooled * W_pooled;

__constant__ float filters[M][K][K];

__global__ void conv_pooled(float* __restrict__ y, const unsigned char* __restrict__ x, int B) {
  const size_t t = (size_t)blockIdx.x * blockDim.x + threadIdx.x, b = t / N;
  if (b >= B) return;
  const int n = t % N;  // this thread's pooled pixel, in row-major order
  // BEGIN SOLUTION
  const unsigned char* corner = x + b * H * W + 2 * (n / W_pooled * W + n % W_pooled);
  float patch[K + 1][K + 1];
#pragma unroll
  for (int p = 0; p <= K; p++)
#pragma unroll
    for (int q = 0; q <= K; q++) patch[p][q] = corner[p * W + q];

#pragma unroll
  for (int m = 0; m < M; m++) {
    float window[4] = {};
#pragma unroll
    for (int p = 0; p < K; p++)
#pragma unroll
      for (int q = 0; q < K; q++)
#pragma unroll
        for (int i = 0; i < 4; i++) window[i] += patch[p + i / 2][q + i % 2] * filters[m][p][q];
    // tanh is increasing, so pooling first gives the same value for a quarter of the calls.
    const float largest = fmaxf(fmaxf(window[0], window[1]), fmaxf(window[2], window[3]));
    y[(b * M + m) * N + n] = tanhf(largest);
  }
  // END SOLUTION
}
