// The tiled matrix product, with the unrolled matrix never stored: when a tile needs its element
// (l, n), a thread works out which pixel of x that is. A block computes one tile of one image.
#ifndef TILE
#define TILE 16
#endif
#ifndef K  // known when compiling, so that dividing by it is cheap
#define K 5
#endif

__global__ void conv_fused(float* y, const float* x, const float* k, int M, int C, int H, int W) {
  const int W_out = W - K + 1, L = C * K * K, N = (H - K + 1) * W_out;
  __shared__ float k_tile[TILE][TILE], x_tile[TILE][TILE];
  // BEGIN SOLUTION
  const size_t b = blockIdx.x;
  const int ty = threadIdx.y, tx = threadIdx.x;
  const int m = blockIdx.y * TILE + ty, n = blockIdx.z * TILE + tx;
  const float* corner = x + b * C * H * W + n / W_out * W + n % W_out;  // of pixel n's patch

  float sum = 0.0f;
  for (int l = 0; l < L; l += TILE) {
    const int row = l + ty;
    const int c = row / (K * K), p = row / K % K, q = row % K;
    k_tile[ty][tx] = m < M && l + tx < L ? k[m * L + l + tx] : 0.0f;
    x_tile[ty][tx] = n < N && row < L ? corner[(c * H + p) * W + q] : 0.0f;
    __syncthreads();  // both tiles are complete
    for (int i = 0; i < TILE; i++) sum += k_tile[ty][i] * x_tile[i][tx];
    __syncthreads();  // everyone has finished reading them
  }
  if (m < M && n < N) y[(b * M + m) * N + n] = sum;
  // END SOLUTION
}
