// A team of TEAM threads computes each output. Member t sums every TEAM-th channel, and then the
// team adds up its partial sums in pairs. A block is TEAM x OUTPUTS threads.
constexpr int TEAM = 8, OUTPUTS = 16;

__global__ void conv_teams(float* y, const float* x, const float* k, int M, int C, int H, int W,
                           int K) {
  __shared__ float partial[OUTPUTS][TEAM];
  const int H_out = H - K + 1, W_out = W - K + 1;
  const size_t b = blockIdx.x;
  const int m = blockIdx.y, t = threadIdx.x, team = threadIdx.y;
  const int pixel = blockIdx.z * OUTPUTS + team, h = pixel / W_out, w = pixel % W_out;

  float sum = 0.0f;
  for (int c = t; c < C && h < H_out; c += TEAM)
    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++)
        sum += x[((b * C + c) * H + h + p) * W + w + q] * k[((m * C + c) * K + p) * K + q];
  partial[team][t] = sum;

  // BEGIN SOLUTION
  // A round writes only below n, and there each element is touched by one thread alone.
  for (int n = TEAM / 2; n > 0; n /= 2) {
    __syncthreads();  // the previous round's sums are written
    if (t < n) partial[team][t] += partial[team][t + n];
  }
  // END SOLUTION
  if (t == 0 && h < H_out) y[((b * M + m) * H_out + h) * W_out + w] = partial[team][0];
}
