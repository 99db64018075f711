// The convolution as it is defined: one loop for each index. The cores share out the images.
#include <stddef.h>

void conv_forward(float* y, const float* x, const float* k, int B, int M, int C, int H, int W,
                  int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  // BEGIN SOLUTION
#pragma omp parallel for
  for (size_t b = 0; b < B; b++)
    for (int m = 0; m < M; m++)
      for (int h = 0; h < H_out; h++)
        for (int w = 0; w < W_out; w++) {
          float sum = 0.0f;
          for (int c = 0; c < C; c++)
            for (int p = 0; p < K; p++)
              for (int q = 0; q < K; q++)
                sum += x[((b * C + c) * H + h + p) * W + w + q] * k[((m * C + c) * K + p) * K + q];
          y[((b * M + m) * H_out + h) * W_out + w] = sum;
        }
  // END SOLUTION
}
