// One instruction works on LANES neighbouring pixels of a row: a strip. A core keeps the sums of
// two strips of MAPS maps in its vector registers, so each load feeds several multiply-adds:
//
//   x   [ strip 0 ] [ strip 1 ]   times one weight of each map   ->   MAPS x 2 vectors of sums
#include <stddef.h>

#if defined(__AVX512F__)  // 32 registers of 16 floats
enum { LANES = 16, MAPS = 12 };
#elif defined(__AVX__)  // 16 of 8
enum { LANES = 8, MAPS = 6 };
#else
enum { LANES = 4, MAPS = 6 };
#endif

// Arithmetic on this type is done in every lane at once. It may start at any float.
typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// Two strips of MAPS maps. `weights` has the maps last, so that it is read straight through.
static void convolve_strips(Vector sums[MAPS][2], const float* corners[2], const float* weights,
                            int C, int H, int W, int K) {
  // BEGIN SOLUTION
  Vector held[MAPS][2] = {0};  // local, so that the compiler keeps it in registers
  for (int c = 0; c < C; c++)
    for (int p = 0; p < K; p++)
      for (int q = 0; q < K; q++, weights += MAPS) {
        const int offset = (c * H + p) * W + q;
        const Vector first = *(const Vector*)(corners[0] + offset);
        const Vector second = *(const Vector*)(corners[1] + offset);
        for (int i = 0; i < MAPS; i++) {
          held[i][0] += first * weights[i];
          held[i][1] += second * weights[i];
        }
      }
  for (int i = 0; i < MAPS; i++) sums[i][0] = held[i][0], sums[i][1] = held[i][1];
  // END SOLUTION
}

// For rows that are shorter than a strip.
static void convolve_narrow(float* maps, int count, const float* image, const float* weights, int C,
                            int H, int W, int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  for (int i = 0; i < count; i++)
    for (int n = 0; n < H_out * W_out; n++) {
      const float* corner = image + n / W_out * W + n % W_out;
      float sum = 0.0f;
      for (int l = 0; l < C * K * K; l++)
        sum += corner[(l / (K * K) * H + l / K % K) * W + l % K] * weights[l * MAPS + i];
      maps[i * H_out * W_out + n] = sum;
    }
}

static void convolve_group(float* maps, int count, const float* image, const float* weights, int C,
                           int H, int W, int K) {
  const int H_out = H - K + 1, W_out = W - K + 1;
  for (int h = 0, w = 0; h < H_out;) {
    const float* corners[2];
    float* outputs[2];
    for (int s = 0; s < 2; s++) {
      // A strip that would hang over the edge steps back, and repeats some pixels.
      const int row = h < H_out ? h : H_out - 1, column = w + LANES < W_out ? w : W_out - LANES;
      corners[s] = image + row * W + column;
      outputs[s] = maps + row * W_out + column;
      if ((w += LANES) >= W_out) w = 0, h++;
    }
    Vector sums[MAPS][2];
    convolve_strips(sums, corners, weights, C, H, W, K);
    for (int i = 0; i < count; i++)
      for (int s = 0; s < 2; s++) *(Vector*)(outputs[s] + i * H_out * W_out) = sums[i][s];
  }
}

// `packed` has room for the filters, with M rounded up to a multiple of 12.
void conv_forward(float* y, const float* x, const float* k, float* packed, int B, int M, int C,
                  int H, int W, int K) {
  const int L = C * K * K, N = (H - K + 1) * (W - K + 1), groups = (M + MAPS - 1) / MAPS;
  for (int m = 0; m < groups * MAPS; m++)
    for (int l = 0; l < L; l++)
      packed[(m / MAPS * L + l) * MAPS + m % MAPS] = m < M ? k[m * L + l] : 0.0f;

      // A thread takes more work when it is free, so a slow core does not hold up the rest.
#pragma omp parallel for collapse(2) schedule(dynamic, 2)
  for (size_t b = 0; b < B; b++)
    for (int first = 0; first < M; first += MAPS)
      (W - K + 1 < LANES ? convolve_narrow : convolve_group)(
          y + (b * M + first) * N, M - first < MAPS ? M - first : MAPS, x + b * C * H * W,
          packed + first * L, C, H, W, K);
}
