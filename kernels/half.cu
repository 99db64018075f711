// The fused matrix product, on tensor cores. A warp computes 16 pixels of 8 maps of one image:
//
//   y (16 pixels x 8 maps)  +=  patches (16 pixels x 16 terms)  *  filters (16 terms x 8 maps)
//
// Each lane gathers its own fragments of both matrices, and rounds them to half precision.
#include <gpulab_mma.h>

#ifndef K  // known when compiling, so that dividing by it is cheap
#define K 5
#endif

__global__ void conv_half(float* y, const float* x, const float* k, int M, int C, int H, int W) {
  const int W_out = W - K + 1, L = C * K * K, N = (H - K + 1) * W_out;
  const size_t b = blockIdx.x;
  const int first_pixel = (blockIdx.y * blockDim.y + threadIdx.y) * 16, first_map = blockIdx.z * 8;
  if (first_pixel >= N) return;  // the whole warp leaves together

  // Term l of pixel n's patch, and of filter m. Past an edge, both are zero.
  auto input = [&](int n, int l) {
    const int c = l / (K * K), h = n / W_out + l / K % K, w = n % W_out + l % K;
    return n < N && l < L ? x[((b * C + c) * H + h) * W + w] : 0.0f;
  };
  auto weight = [&](int m, int l) { return m < M && l < L ? k[m * L + l] : 0.0f; };

  // BEGIN SOLUTION
  const int g = threadIdx.x / 4, t = threadIdx.x % 4;
  float sums[4] = {};
  for (int first_term = 0; first_term < L; first_term += 16) {
    half2 patches[4], filters[2];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const int n = first_pixel + g + i % 2 * 8, l = first_term + 2 * t + i / 2 * 8;
      patches[i] = __floats2half2_rn(input(n, l), input(n, l + 1));
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const int m = first_map + g, l = first_term + 2 * t + i * 8;
      filters[i] = __floats2half2_rn(weight(m, l), weight(m, l + 1));
    }
    mma(sums, patches, filters);
  }

#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int n = first_pixel + g + i / 2 * 8, m = first_map + 2 * t + i % 2;
    if (n < N && m < M) y[(b * M + m) * N + n] = sums[i];
  }
  // END SOLUTION
}
