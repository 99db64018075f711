// Each thread computes a strip of ROWS outputs, one below the other, and loads a weight once for
// all of them. The strips of a map are numbered row by row.
constexpr int ROWS = 4;

__global__ void conv_rows(float* y, const float* x, const float* k, int M, int C, int H, int W,
                          int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  const size_t b = blockIdx.x;
  const int m = blockIdx.y, strip = blockIdx.z * blockDim.x + threadIdx.x;
  // BEGIN SOLUTION
  const int top = strip / W_out * ROWS, w = strip % W_out;
  if (top >= H_out) return;

  float sum[ROWS] = {};
  for (int c = 0; c < C; c++)
    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++) {
        const float weight = k[((m * C + c) * K + p) * K + q];
        for (int r = 0; r < ROWS; r++)
          if (top + r < H_out)  // an output that does not exist has no window to read
            sum[r] += x[((b * C + c) * H + top + r + p) * W + w + q] * weight;
      }
  for (int r = 0; r < ROWS; r++)
    if (top + r < H_out) y[((b * M + m) * H_out + top + r) * W_out + w] = sum[r];
  // END SOLUTION
}
