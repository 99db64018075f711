// Tensor cores at float32's accuracy. Every operand is scaled into half precision's range and split
// into PIECES halves. One block per image, one warp per strip of 8 columns, 8 maps at a time.
//
// The image lies in shared memory channels last, so that a filter row meets K * C values in a row:
//
//   x, row r   [ pixel w | w + 1 | ... | w + K - 1 ]     filter row 0     ->  y, row r
//                C values each, 16 to a step             filter row 1     ->  y, row r - 1
//                                                         ...
//                                                        filter row K - 1 ->  y, row r - K + 1
//
// A warp holds the 8 filters in registers and walks down the rows, loading each row once. So K
// rows of sums are under way at a time, and each row of x finishes the oldest.
//
// The image is folded: every value lies beside the one FOLD rows below it. A tile's rows 0 to 7 are
// from the top of the image and 8 to 15 from its bottom, and one load fetches a lane's share.
#include <gpulab_mma.h>

#ifndef C  // layer 2, so that this cell compiles by itself
#define C 12
#define M 24
#define H 33
#define W 33
#define K 5
#define PIECES 2
#define STAGED 0  // whether the maps pass through shared memory, to be stored in whole lines
#define BLOCKS 2  // on an SM, so that one can multiply while another loads or stores
#endif

constexpr int H_out = H - K + 1, W_out = W - K + 1, N = H_out * W_out;
constexpr int FOLD = H_out / 2, ROWS = H_out - FOLD;  // an odd middle row is in top and bottom
constexpr int PAIRS = C / 2, STEPS = (K * C + 15) / 16;
constexpr int GROUPS = M / 8, WARPS = (W_out + 7) / 8, THREADS = 32 * WARPS;
constexpr int PIXELS = (H - FOLD) * W + 14;  // the last strip and the last step hang over
constexpr int TURNS = (PIXELS + THREADS - 1) / THREADS;
// A tensor core cuts its sums off. With one piece that is nothing beside the rounding, but with
// two, every RUN filter rows get a sum of their own. The small products have one more.
constexpr int RUN = PIECES == 1 ? K : 2, RUNS = (K + RUN - 1) / RUN;
constexpr float LOW_SCALE = 2048.0f;  // a low piece is kept this much too large

struct Pieces {
  half2 at[PIECES];
};

// A lane's fragment of the filters, for one step of one filter row.
struct alignas(8 * PIECES) Weights {
  half2 at[PIECES][2];
};

// A pixel's pairs of channels, each from the top and then from the bottom.
struct alignas(PAIRS % 2 ? 8 : 16) Pixel {
  half2 at[PAIRS][2];
};

// A lane's fragment of the image: two such pairs.
struct alignas(Pixel) Inputs {
  half2 at[4];
};

struct Shared {
  Pixel image[PIECES][PIXELS];
  float4 maps[STAGED ? 8 * N / 4 : 1];
  unsigned sizes[WARPS];
};

__device__ Weights filters[GROUPS][K][STEPS][32];
__device__ unsigned filter_sizes[M];

// A float's size is its bits without the sign. They order as its magnitude does, with NaN on top.
__device__ unsigned size_of(float value) {
  return __float_as_uint(value) & 0x7fffffff;
}

__device__ unsigned warp_max(unsigned size) {
#pragma unroll
  for (int lanes = 16; lanes > 0; lanes /= 2) size = max(size, __shfl_xor_sync(~0u, size, lanes));
  return size;
}

constexpr unsigned SMALLEST = (127 - 48) << 23, LARGEST = (127 + 48) << 23;  // 2^-48 and 2^48

// Within these sizes, the product of two scales is still a float.
__device__ bool can_scale(unsigned size) {
  return size == 0 || (size >= SMALLEST && size <= LARGEST);
}

// The n for which size * 2^n is between 2^14 and 2^15, just under the largest half.
__device__ int shift_for(unsigned size) {
  return 14 - ((int)(max(size, SMALLEST) >> 23) - 127);
}

__device__ float two_to_the(int n) {
  return __uint_as_float((unsigned)(127 + n) << 23);
}

// at[0] + at[1] / LOW_SCALE is the pair, to 22 bits.
__device__ Pieces split(float first, float second) {
  Pieces pieces;
  // BEGIN SOLUTION
#pragma unroll
  for (int i = 0; i < PIECES; i++) {
    pieces.at[i] = __floats2half2_rn(first, second);
    first = (first - __low2float(pieces.at[i])) * LOW_SCALE;
    second = (second - __high2float(pieces.at[i])) * LOW_SCALE;
  }
  // END SOLUTION
  return pieces;
}

// One warp per filter: scale it, split it, and lay it out as the lanes of conv_split will hold it.
__global__ void prepare_filters(const float* __restrict__ k) {
  const int m = blockIdx.x;
  const float* filter = k + m * C * K * K;
  unsigned size = 0;
  for (int i = threadIdx.x; i < C * K * K; i += 32) size = max(size, size_of(filter[i]));
  size = warp_max(size);
  if (threadIdx.x == 0) filter_sizes[m] = size;

  const float scale = two_to_the(shift_for(size));
  for (int i = threadIdx.x; i < K * STEPS * 8; i += 32) {
    const int p = i / (STEPS * 8), pair = i % (STEPS * 8), q = pair / PAIRS, c = pair % PAIRS * 2;
    auto scaled = [&](int c) { return q < K ? filter[(c * K + p) * K + q] * scale : 0.0f; };
    const Pieces pieces = split(scaled(c), scaled(c + 1));
    Weights& weights = filters[m / 8][p][pair / 8][m % 8 * 4 + pair % 8 / 2];
#pragma unroll
    for (int j = 0; j < PIECES; j++) weights.at[j][pair % 2] = pieces.at[j];
  }
}

// Loads this thread's pixels, and gives the largest size in the whole image. What hangs over
// repeats the last pixel: it meets only weights of zero, and columns that are not stored.
__device__ unsigned fetch(float (&pixels)[TURNS][2][C], const float* image, Shared& shared) {
  unsigned size = 0;
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++)
#pragma unroll
    for (int side = 0; side < 2; side++)
#pragma unroll
      for (int c = 0; c < C; c++) {
        const int i = min(turn * THREADS + threadIdx.x % THREADS, (H - FOLD) * W - 1);
        pixels[turn][side][c] = image[(c * H + side * FOLD) * W + i];
        size = max(size, size_of(pixels[turn][side][c]));
      }
  // A filter that cannot be scaled makes the image seem so too.
  for (int m = threadIdx.x; m < M; m += THREADS) size = can_scale(filter_sizes[m]) ? size : ~0u;
  size = warp_max(size);
  if (threadIdx.x % 32 == 0) shared.sizes[threadIdx.x / 32] = size;
  __syncthreads();  // every warp has told its largest
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) size = max(size, shared.sizes[warp]);
  return size;
}

__device__ void deposit(Shared& shared, const float (&pixels)[TURNS][2][C], float scale) {
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    const int i = turn * THREADS + threadIdx.x;
    if (i >= PIXELS) continue;
    Pixel pixel[PIECES];
#pragma unroll
    for (int n = 0; n < C; n++) {
      const int pair = n / 2, side = n % 2;
      const float* values = &pixels[turn][side][2 * pair];
      const Pieces pieces = split(values[0] * scale, values[1] * scale);
#pragma unroll
      for (int j = 0; j < PIECES; j++) pixel[j].at[pair][side] = pieces.at[j];
    }
#pragma unroll
    for (int j = 0; j < PIECES; j++) shared.image[j][i] = pixel[j];
  }
}

__device__ void load_filters(Weights (&weights)[K][STEPS], int group) {
#pragma unroll
  for (int p = 0; p < K; p++)
#pragma unroll
    for (int step = 0; step < STEPS; step++)
      weights[p][step] = filters[group][p][step][threadIdx.x % 32];
}

// Piece i of lane t's fragment, for one step of the filter row that begins at pixel (r, w).
__device__ Inputs inputs_at(const Shared& shared, int i, int r, int w, int step, int t) {
  return ((const Inputs*)&shared.image[i][r * W + w])[4 * step + t];
}

// Adds row r of the image to each row of sums that it belongs to. sums[h][p / RUN] takes high
// times high, and sums[h][RUNS] the rest.
__device__ void accumulate(float (&sums)[ROWS][RUNS + 1][4], const Shared& shared,
                           const Weights (&weights)[K][STEPS], int r, int w, int t) {
  // BEGIN SOLUTION
#pragma unroll
  for (int i = PIECES - 1; i >= 0; i--) {
    Inputs inputs[STEPS];
#pragma unroll
    for (int step = 0; step < STEPS; step++) inputs[step] = inputs_at(shared, i, r, w, step, t);

#pragma unroll
    for (int p = 0; p < K; p++) {
      if (r - p < 0 || r - p >= ROWS) continue;
#pragma unroll
      for (int step = 0; step < STEPS; step++)
#pragma unroll
        for (int j = 0; i + j < PIECES; j++)  // low times low is too small to matter
          mma(sums[r - p][i + j ? RUNS : p / RUN], inputs[step].at, weights[p][step].at[j]);
    }
  }
  // END SOLUTION
}

__device__ float joined(const float (&sums)[RUNS + 1][4], int n) {
  float sum = sums[0][n];
#pragma unroll
  for (int i = 1; i < RUNS; i++) sum += sums[i][n];
  return PIECES == 1 ? sum : sum + sums[RUNS][n] / LOW_SCALE;
}
// Eight maps follow one another in y, and together are a whole number of sectors.
__device__ void flush(float4* maps, const Shared& shared) {
  __syncthreads();  // the maps are complete
#pragma unroll
  for (int i = 0; i < 8 * N / 4; i += THREADS)
    if (i + threadIdx.x < 8 * N / 4) maps[i + threadIdx.x] = shared.maps[i + threadIdx.x];
  __syncthreads();  // everyone has finished reading them
}

// For an image or a filter with a NaN, an infinity, or sizes that cannot be scaled.
__device__ void sum_directly(float* maps, const float* image, const float* k) {
  for (int n = threadIdx.x; n < M * N; n += THREADS) {
    const float* corner = image + n / W_out % H_out * W + n % W_out;
    const float* filter = k + n / N * C * K * K;
    float sum = 0.0f;
#pragma unroll 1
    for (int row = 0; row < C * K; row++)
      for (int q = 0; q < K; q++) sum += corner[(row / K * H + row % K) * W + q] * *filter++;
    maps[n] = sum;
  }
}

__global__ void __launch_bounds__(THREADS, BLOCKS)
    conv_split(float* __restrict__ y, const float* __restrict__ x, const float* __restrict__ k) {
  extern __shared__ __align__(16) float memory[];
  Shared& shared = *(Shared*)memory;
  const float* image = x + (size_t)blockIdx.x * C * H * W;
  float* maps = y + (size_t)blockIdx.x * M * N;

  float pixels[TURNS][2][C];
  const unsigned size = fetch(pixels, image, shared);
  if (!can_scale(size)) return sum_directly(maps, image, k);  // the whole block agrees
  deposit(shared, pixels, two_to_the(shift_for(size)));

  // This lane's sums are those of column w, at the top and the bottom of a group's maps 2t, 2t + 1.
  const int w = threadIdx.x / 4, t = threadIdx.x % 4;
  Weights weights[K][STEPS];
  load_filters(weights, 0);
  __syncthreads();  // the image is complete

#pragma unroll 1
  for (int group = 0; group < GROUPS; group++, maps += 8 * N) {
    const unsigned* sizes = filter_sizes + 8 * group + 2 * t;
    const float unscale[2] = {two_to_the(-shift_for(size) - shift_for(sizes[0])),
                              two_to_the(-shift_for(size) - shift_for(sizes[1]))};
    float* column = (STAGED ? (float*)shared.maps : maps) + 2 * t * N + w;
    float sums[ROWS][RUNS + 1][4] = {};  // unrolled, so only the K rows under way take registers
#pragma unroll
    for (int r = 0; r < H - FOLD; r++) {
      accumulate(sums, shared, weights, r, w, t);
      const int h = r - K + 1;
#pragma unroll
      for (int n = 0; n < 4 && h >= 0; n++) {
        const float sum = joined(sums[h], n) * unscale[n % 2];
        if (w < W_out) column[n % 2 * N + (h + n / 2 * FOLD) * W_out] = sum;
      }
    }
    if (group + 1 < GROUPS) load_filters(weights, group + 1);  // they arrive during the flush
    if (STAGED) flush((float4*)maps, shared);
  }
}
