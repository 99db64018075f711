// An LSTM. The threads split the hidden units: each computes its own units of every sequence, and
// waits for the others after every step.
#include <math.h>
#include <stddef.h>

static float dot(const float* a, const float* b, int n) {
  float sum = 0.0f;
#pragma omp simd reduction(+ : sum)
  for (int k = 0; k < n; k++) sum += a[k] * b[k];
  return sum;
}

static float sigmoid(float z) {
  return 1.0f / (1.0f + expf(-z));
}

// y: T,B,H   x: T,B,I   w_ih: 4H,I   w_hh: 4H,H   b_ih, b_hh: 4H   h0: B,H
// c: B,H holds the cell state. It arrives with its first values, and is updated in place.
void lstm_forward(float* y, float* c, const float* x, const float* w_ih, const float* w_hh,
                  const float* b_ih, const float* b_hh, const float* h0, size_t T, size_t B,
                  size_t I, size_t H) {
  // BEGIN SOLUTION
#pragma omp parallel
  for (size_t t = 0; t < T; t++) {
    const float* before = t == 0 ? h0 : y + (t - 1) * B * H;
#pragma omp for schedule(static)  // ends with a barrier: all of y[t] is written before it is read
    for (size_t j = 0; j < H; j++)
      for (size_t b = 0; b < B; b++) {
        float z[4];
        for (size_t gate = 0, row = j; gate < 4; gate++, row += H)
          z[gate] = dot(w_ih + row * I, x + (t * B + b) * I, I) + b_ih[row] +
                    dot(w_hh + row * H, before + b * H, H) + b_hh[row];
        float* kept = c + b * H + j;
        *kept = sigmoid(z[1]) * *kept + sigmoid(z[0]) * tanhf(z[2]);
        y[(t * B + b) * H + j] = sigmoid(z[3]) * tanhf(*kept);
      }
  }
  // END SOLUTION
}
