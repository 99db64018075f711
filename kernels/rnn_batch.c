// A tanh RNN. The threads split the batch: each takes whole sequences, from the first step to the
// last, and never needs another thread's results.
#include <math.h>
#include <stddef.h>

static float dot(const float* a, const float* b, int n) {
  float sum = 0.0f;
#pragma omp simd reduction(+ : sum)  // allows this one sum to be reordered into vectors
  for (int k = 0; k < n; k++) sum += a[k] * b[k];
  return sum;
}

// y: T,B,H   x: T,B,I   w_ih: H,I   w_hh: H,H   b_ih, b_hh: H   h0: B,H
void rnn_forward(float* y, const float* x, const float* w_ih, const float* w_hh, const float* b_ih,
                 const float* b_hh, const float* h0, size_t T, size_t B, size_t I, size_t H) {
  // BEGIN SOLUTION
#pragma omp parallel for schedule(static)
  for (size_t b = 0; b < B; b++) {
    const float* h = h0 + b * H;
    for (size_t t = 0; t < T; t++) {
      const float* input = x + (t * B + b) * I;
      float* next = y + (t * B + b) * H;
      for (size_t j = 0; j < H; j++)
        next[j] = tanhf(dot(w_ih + j * I, input, I) + b_ih[j] + dot(w_hh + j * H, h, H) + b_hh[j]);
      h = next;
    }
  }
  // END SOLUTION
}
