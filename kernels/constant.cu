// The shared-memory kernel, with the filters in constant memory. Every thread of a warp reads the
// same weight at the same moment, which is the one pattern that the constant cache serves at once.
#ifndef TILE
#define TILE 16
#endif

__constant__ float filters[16384];  // M x C x K x K; this is all 64 KiB of constant memory

__global__ void conv_constant(float* y, const float* x, int M, int C, int H, int W, int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  const int side = TILE + K - 1;
  extern __shared__ float patch[];  // side x side
  // BEGIN SOLUTION
  const int tiles_across = (W_out + TILE - 1) / TILE;
  const size_t b = blockIdx.x;
  const int m = blockIdx.y, ty = threadIdx.y, tx = threadIdx.x;
  const int top = blockIdx.z / tiles_across * TILE, left = blockIdx.z % tiles_across * TILE;

  float sum = 0.0f;
  for (int c = 0; c < C; c++) {
    const float* channel = x + (b * C + c) * H * W;
    for (int i = ty; i < side; i += TILE)
      for (int j = tx; j < side; j += TILE) {
        const bool inside = top + i < H && left + j < W;
        patch[i * side + j] = inside ? channel[(top + i) * W + left + j] : 0.0f;
      }
    __syncthreads();  // the patch is complete

    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++)
        sum += patch[(ty + p) * side + tx + q] * filters[((m * C + c) * K + p) * K + q];
    __syncthreads();  // everyone has finished reading it
  }

  const int h = top + ty, w = left + tx;
  if (h < H_out && w < W_out) y[((b * M + m) * H_out + h) * W_out + w] = sum;
  // END SOLUTION
}
