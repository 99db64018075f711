// One thread per output element, in blocks of TILE x TILE. Channel by channel, the block copies its
// patch of the input and its filter into shared memory, and then computes from there.
#ifndef TILE
#define TILE 16
#endif

__global__ void conv_shared(float* y, const float* x, const float* k, int M, int C, int H, int W,
                            int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  const int side = TILE + K - 1;  // the tile and its halo
  extern __shared__ float shared[];
  float* patch = shared;                 // side x side
  float* filter = shared + side * side;  // K x K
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
    for (int i = ty * TILE + tx; i < K * K; i += TILE * TILE)
      filter[i] = k[(m * C + c) * K * K + i];
    __syncthreads();  // the patch and the filter are complete

    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++) sum += patch[(ty + p) * side + tx + q] * filter[p * K + q];
    __syncthreads();  // everyone has finished reading them
  }

  // Threads over the edge could not return early: they load, and they must reach the barriers.
  const int h = top + ty, w = left + tx;
  if (h < H_out && w < W_out) y[((b * M + m) * H_out + h) * W_out + w] = sum;
  // END SOLUTION
}
