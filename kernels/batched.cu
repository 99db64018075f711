// Unroll and multiply, for a chunk of images in each launch. The grid's z is the image within the
// chunk, and each image has an L x N matrix of its own in the scratch buffer.
#ifndef TILE
#define TILE 16
#endif

__global__ void unroll_images(float* unrolled, const float* x, int C, int H, int W, int K) {
  const int W_out = W - K + 1, N = (H - K + 1) * W_out;
  // BEGIN SOLUTION
  const size_t b = blockIdx.z;
  const float* image = x + b * C * H * W;
  float* matrix = unrolled + b * C * K * K * N;

  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (t >= C * N) return;
  const int c = t / N, n = t % N;
  const int h = n / W_out, w = n % W_out;
  for (int p = 0; p < K; p++)
    for (int q = 0; q < K; q++)
      matrix[((c * K + p) * K + q) * N + n] = image[(c * H + h + p) * W + w + q];
  // END SOLUTION
}

__global__ void multiply_each(float* y, const float* k, const float* unrolled, int M, int L,
                              int N) {
  __shared__ float k_tile[TILE][TILE], x_tile[TILE][TILE];
  // BEGIN SOLUTION
  const size_t b = blockIdx.z;
  const float* matrix = unrolled + b * L * N;
  const int ty = threadIdx.y, tx = threadIdx.x;
  const int m = blockIdx.y * TILE + ty, n = blockIdx.x * TILE + tx;

  float sum = 0.0f;
  for (int l = 0; l < L; l += TILE) {
    k_tile[ty][tx] = m < M && l + tx < L ? k[m * L + l + tx] : 0.0f;
    x_tile[ty][tx] = n < N && l + ty < L ? matrix[(l + ty) * N + n] : 0.0f;
    __syncthreads();  // both tiles are complete
    for (int i = 0; i < TILE; i++) sum += k_tile[ty][i] * x_tile[i][tx];
    __syncthreads();  // everyone has finished reading them
  }
  if (m < M && n < N) y[(b * M + m) * N + n] = sum;
  // END SOLUTION
}
