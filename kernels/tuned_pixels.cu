// For a layer that is bound by its writes. A thread keeps PIXELS neighbouring pixels of MAPS maps
// in registers, and neighbouring threads write neighbouring pixels:
//
//   x  . . . . . .          y, map 0       [t t]      Each of the K rows of x that thread t loads
//      . . . . . .    ->    y, map 1       [t t]      feeds K * PIXELS * MAPS multiply-adds, whose
//      K rows of            ...                       weights come straight from constant memory.
//      PIXELS + K - 1       y, map MAPS-1  [t t]
//
// The launcher defines every size, so all the indices below are known when compiling.
#ifndef C  // layer 1, so that this cell compiles by itself
#define C 1
#define M 12
#define H 70
#define W 70
#define K 5
#define MAPS 12
#define PIXELS 2
#endif

constexpr int H_out = H - K + 1, W_out = W - K + 1;
constexpr int RUNS = H_out * W_out / PIXELS;  // threads per image

// Aligned, so that it moves in one instruction.
struct alignas(4 * PIXELS) Run {
  float at[PIXELS];
};

__constant__ float filters[M][C][K][K];

__global__ void conv_pixels(float* __restrict__ y, const float* __restrict__ x, int B) {
  // BEGIN SOLUTION
  const size_t t = (size_t)blockIdx.x * blockDim.x + threadIdx.x, b = t / RUNS;
  if (b >= B) return;
  const int n = t % RUNS * PIXELS, first = MAPS == M ? 0 : blockIdx.y * MAPS;
  const float* corner = x + b * C * H * W + n / W_out * W + n % W_out;

  Run sums[MAPS] = {};
#pragma unroll 1
  for (int c = 0; c < C; c++)
#pragma unroll
    for (int p = 0; p < K; p++) {
      Run inputs[(PIXELS + K - 1) / PIXELS];
      const Run* row = (const Run*)(corner + (c * H + p) * W);
#pragma unroll
      for (Run& input : inputs) input = *row++;

#pragma unroll
      for (int m = 0; m < MAPS; m++)
#pragma unroll
        for (int q = 0; q < K; q++)
#pragma unroll
          for (int i = 0; i < PIXELS; i++)
            sums[m].at[i] +=
                inputs[(i + q) / PIXELS].at[(i + q) % PIXELS] * filters[first + m][c][p][q];
    }

#pragma unroll
  for (int m = 0; m < MAPS; m++) *(Run*)(y + (b * M + first + m) * H_out * W_out + n) = sums[m];
  // END SOLUTION
}
