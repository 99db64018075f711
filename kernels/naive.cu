// One thread per output element. Block (b, m, tile) computes one tile of map m of image b.
__global__ void conv_forward(float* y, const float* x, const float* k, int B, int M, int C, int H,
                             int W, int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  // BEGIN SOLUTION
  const int tiles_across = (W_out + blockDim.x - 1) / blockDim.x;
  const size_t b = blockIdx.x;  // size_t makes every index built from it 64 bits wide
  const int m = blockIdx.y;
  const int h = blockIdx.z / tiles_across * blockDim.y + threadIdx.y;
  const int w = blockIdx.z % tiles_across * blockDim.x + threadIdx.x;
  if (h >= H_out || w >= W_out) return;  // the last tiles hang over the edge

  const float* image = x + b * C * H * W;
  float sum = 0.0f;
  for (int c = 0; c < C; c++)
    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++)
        sum += image[(c * H + h + p) * W + w + q] * k[((m * C + c) * K + p) * K + q];
  y[((b * M + m) * H_out + h) * W_out + w] = sum;
  // END SOLUTION
}
