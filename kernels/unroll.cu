// One image's convolution as a matrix product: y (M x N) = k (M x L) times unrolled (L x N),
// where L = C*K*K, N = H_out*W_out, and column n holds the patch under output pixel n.
#ifndef TILE
#define TILE 16
#endif

// Thread (c, n) copies channel c's K x K part of column n.
__global__ void unroll_image(float* unrolled, const float* image, int C, int H, int W, int K) {
  const int W_out = W - K + 1, N = (H - K + 1) * W_out;
  // BEGIN SOLUTION
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= C * N) return;
  const int c = t / N, n = t % N;  // neighbours take neighbouring columns
  const int h = n / W_out, w = n % W_out;
  for (int p = 0; p < K; p++)
    for (int q = 0; q < K; q++)
      unrolled[((c * K + p) * K + q) * N + n] = image[(c * H + h + p) * W + w + q];
  // END SOLUTION
}

// One thread per element of y. The block walks along L, a pair of TILE x TILE tiles at a time.
__global__ void multiply(float* y, const float* k, const float* unrolled, int M, int L, int N) {
  __shared__ float k_tile[TILE][TILE], x_tile[TILE][TILE];
  // BEGIN SOLUTION
  const int ty = threadIdx.y, tx = threadIdx.x;
  const int m = blockIdx.y * TILE + ty, n = blockIdx.x * TILE + tx;

  float sum = 0.0f;
  for (int l = 0; l < L; l += TILE) {
    k_tile[ty][tx] = m < M && l + tx < L ? k[m * L + l + tx] : 0.0f;
    x_tile[ty][tx] = n < N && l + ty < L ? unrolled[(l + ty) * N + n] : 0.0f;
    __syncthreads();  // both tiles are complete
    for (int i = 0; i < TILE; i++) sum += k_tile[ty][i] * x_tile[i][tx];
    __syncthreads();  // everyone has finished reading them
  }
  if (m < M && n < N) y[m * N + n] = sum;
  // END SOLUTION
}
