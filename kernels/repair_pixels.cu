// One block computes a whole map, in rounds of one pixel for each thread. Channel by channel, the
// block copies the filter into shared memory.
__global__ void conv_rounds(float* y, const float* x, const float* k, int M, int C, int H, int W,
                            int K) {
  extern __shared__ float filter[];  // K x K
  const int W_out = W - K + 1, pixels = (H - K + 1) * W_out;
  const size_t b = blockIdx.x;
  const int m = blockIdx.y, t = threadIdx.x;

  // BEGIN SOLUTION
  for (int first = 0; first < pixels; first += blockDim.x) {  // the same for every thread
    const int pixel = first + t, h = pixel / W_out, w = pixel % W_out;
    const bool has_output = pixel < pixels;
    float sum = 0.0f;
    for (int c = 0; c < C; c++) {
      for (int i = t; i < K * K; i += blockDim.x) filter[i] = k[(m * C + c) * K * K + i];
      __syncthreads();  // the filter is complete
      for (int p = 0; p < K && has_output; p++)
        for (int q = 0; q < K; q++)
          sum += x[((b * C + c) * H + h + p) * W + w + q] * filter[p * K + q];
      __syncthreads();  // everyone has finished reading it
    }
    if (has_output) y[(b * M + m) * pixels + pixel] = sum;
  }
  // END SOLUTION
}
