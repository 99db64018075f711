// The channels of each output are shared among the rows of a block, as in the tree. But no thread
// waits for another: each adds its own sum straight into y.
__global__ void conv_atomic(float* y, const float* x, const float* k, int M, int C, int H, int W,
                            int K) {
  const int W_out = W - K + 1, N = (H - K + 1) * W_out;
  const size_t b = blockIdx.x;
  const int m = blockIdx.y, n = blockIdx.z * 32 + threadIdx.x;
  // BEGIN SOLUTION
  if (n >= N) return;  // there is no barrier to miss
  const float* origin = x + b * C * H * W + n / W_out * W + n % W_out;
  float share = 0.0f;
  for (int c = threadIdx.y; c < C; c += blockDim.y)
    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++)
        share += origin[(c * H + p) * W + q] * k[((m * C + c) * K + p) * K + q];
  atomicAdd(&y[(b * M + m) * N + n], share);
  // END SOLUTION
}
