// Tensor cores at float32's accuracy. Every operand is scaled into half precision's range and split
// into PIECES halves. One block per image, one warp per strip of 16 columns of 8 maps.
//
// The image lies in shared memory channels last, so that a filter row meets K * C values in a row:
//
//   x, row r   [ pixel w | w + 1 | ... | w + K - 1 ]     filter row 0     ->  y, row r
//                C values each, 16 to a step             filter row 1     ->  y, row r - 1
//                                                         ...
//                                                        filter row K - 1 ->  y, row r - K + 1
//
// A warp holds all its weights in registers and walks down the rows, loading each row once. So K
// rows of sums are under way at a time, and each row of x finishes the oldest.
#include <gpulab_mma.h>

#ifndef C  // layer 2, so that this cell compiles by itself
#define C 12
#define M 24
#define H 33
#define W 33
#define K 5
#define PIECES 2
#define BAND 15   // rows of y that wait in shared memory to be stored
#define BLOCKS 2  // on an SM, so that one can multiply while another loads or stores
#endif

constexpr int H_out = H - K + 1, W_out = W - K + 1;
constexpr int PAIRS = C / 2, STEPS = (K * C + 15) / 16;
constexpr int STRIPS = (W_out + 15) / 16, COLUMNS = 16 * STRIPS;
constexpr int GROUPS = M / 8, WARPS = GROUPS * STRIPS, THREADS = 32 * WARPS;
constexpr int PIXELS = H * W + 24;  // the last strip and the last step hang over, into zeros
constexpr int TURNS = (PIXELS + THREADS - 1) / THREADS;
constexpr float LOW_SCALE = 2048.0f;  // a low piece is kept this much too large

struct Pieces {
  half2 at[PIECES];
};

// A lane's fragment of the filters, for one step of one filter row.
struct alignas(8 * PIECES) Weights {
  half2 at[PIECES][2];
};

struct Shared {
  alignas(16) half2 image[PIECES][PIXELS * PAIRS];
  alignas(8) float band[M][BAND * COLUMNS + 4];  // 4 more put a warp's maps in different banks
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
    Weights& weights = filters[m / 8][p][pair / 8][m % 8 * 4 + pair % 4];
#pragma unroll
    for (int j = 0; j < PIECES; j++) weights.at[j][pair / 4 % 2] = pieces.at[j];
  }
}

// Loads this thread's pixels, and gives the largest size in the whole image.
__device__ unsigned fetch(float (&pixels)[TURNS][C], const float* image, Shared& shared) {
  // A filter that cannot be scaled makes the image seem so too.
  unsigned size = can_scale(filter_sizes[threadIdx.x % M]) ? 0 : ~0u;
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++)
#pragma unroll
    for (int c = 0; c < C; c++) {
      const int i = turn * THREADS + threadIdx.x;
      pixels[turn][c] = i < H * W ? image[c * H * W + i] : 0.0f;
      size = max(size, size_of(pixels[turn][c]));
    }
  size = warp_max(size);
  if (threadIdx.x % 32 == 0) shared.sizes[threadIdx.x / 32] = size;
  __syncthreads();  // every warp has told its largest
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) size = max(size, shared.sizes[warp]);
  return size;
}

__device__ void deposit(Shared& shared, const float (&pixels)[TURNS][C], float scale) {
#pragma unroll
  for (int turn = 0; turn < TURNS; turn++) {
    const int i = turn * THREADS + threadIdx.x;
    if (i >= PIXELS) continue;
#pragma unroll
    for (int c = 0; c < C; c += 2) {
      const Pieces pieces = split(pixels[turn][c] * scale, pixels[turn][c + 1] * scale);
#pragma unroll
      for (int j = 0; j < PIECES; j++) shared.image[j][i * PAIRS + c / 2] = pieces.at[j];
    }
  }
}

// Adds row r of the image to each row of sums that it belongs to. Rows g and g + 8 of the tile are
// this lane's pixels w and w + 1. sums[h][0] takes high times high, and sums[h][1] the rest.
__device__ void accumulate(float (&sums)[H_out][PIECES][4], const Shared& shared,
                           const Weights (&weights)[K][STEPS], int r, int w, int t) {
  // BEGIN SOLUTION
#pragma unroll
  for (int i = PIECES - 1; i >= 0; i--) {
    half2 inputs[STEPS][4];
#pragma unroll
    for (int step = 0; step < STEPS; step++)
#pragma unroll
      for (int n = 0; n < 4; n++)
        inputs[step][n] = shared.image[i][(r * W + w + n % 2) * PAIRS + 8 * step + n / 2 * 4 + t];

#pragma unroll
    for (int p = 0; p < K; p++) {
      if (r - p < 0 || r - p >= H_out) continue;
      // A tensor core cuts its sums off. With one piece that is nothing beside the rounding, but
      // with two, the large products start afresh for each filter row and are added up outside it.
      const bool is_apart = PIECES > 1 && i == 0;
      float fresh[4] = {};
#pragma unroll
      for (int step = 0; step < STEPS; step++)
#pragma unroll
        for (int j = 0; i + j < PIECES; j++)  // low times low is too small to matter
          mma(is_apart && j == 0 ? fresh : sums[r - p][i + j], inputs[step],
              weights[p][step].at[j]);
#pragma unroll
      for (int n = 0; n < 4 && is_apart; n++) sums[r - p][0][n] += fresh[n];
    }
  }
  // END SOLUTION
}

__device__ float joined(const float (&sums)[PIECES][4], int i) {
  return PIECES == 1 ? sums[0][i] : sums[0][i] + sums[PIECES - 1][i] / LOW_SCALE;
}

// Stores `count` values of every map, with neighbours writing neighbours. The band's columns past
// W_out are left behind.
__device__ void flush(float* first_row, const Shared& shared, int count) {
  __syncthreads();  // the band is complete
#pragma unroll 1
  for (int m = threadIdx.x / 32; m < M; m += WARPS) {
    float* map = first_row + m * H_out * W_out;
    const int place = threadIdx.x % 32 - (size_t)map / 4 % 8;  // so that lane 0 begins a sector
#pragma unroll
    for (int i = 0; i < count + 7; i += 32) {
      const bool is_inner = i > 0 && i + 32 <= count;  // decided when compiling
      const unsigned n = i + place;
      if (is_inner || n < count)
        (map + place)[i] = shared.band[m][n + n / W_out * (COLUMNS - W_out)];
    }
  }
  __syncthreads();  // everyone has finished reading it
}

// For an image or a filter with a NaN, an infinity, or sizes that cannot be scaled.
__device__ void sum_directly(float* maps, const float* image, const float* k) {
  for (int n = threadIdx.x; n < M * H_out * W_out; n += THREADS) {
    const float* corner = image + n / W_out % H_out * W + n % W_out;
    const float* filter = k + n / (H_out * W_out) * C * K * K;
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
  float* maps = y + (size_t)blockIdx.x * M * H_out * W_out;

  float pixels[TURNS][C];
  const unsigned size = fetch(pixels, image, shared);
  if (!can_scale(size)) return sum_directly(maps, image, k);  // the whole block agrees
  deposit(shared, pixels, two_to_the(shift_for(size)));

  // This lane's sums are those of columns w and w + 1, in maps m and m + 1.
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
  const int w = warp / GROUPS * 16 + 2 * g, m = warp % GROUPS * 8 + 2 * t;
  Weights weights[K][STEPS];
#pragma unroll
  for (int p = 0; p < K; p++)
#pragma unroll
    for (int step = 0; step < STEPS; step++) weights[p][step] = filters[m / 8][p][step][lane];
  const float unscale[2] = {two_to_the(-shift_for(size) - shift_for(filter_sizes[m])),
                            two_to_the(-shift_for(size) - shift_for(filter_sizes[m + 1]))};
  __syncthreads();  // the image is complete

  float sums[H_out][PIECES][4] = {};  // unrolled, so only the K rows under way take registers
#pragma unroll
  for (int r = 0; r < H; r++) {
    accumulate(sums, shared, weights, r, w, t);
    const int h = r - K + 1;
    if (h < 0) continue;
#pragma unroll
    for (int i = 0; i < 2; i++)
      *(float2*)&shared.band[m + i][h % BAND * COLUMNS + w] =
          make_float2(joined(sums[h], i) * unscale[i], joined(sums[h], i + 2) * unscale[i]);
    if (h % BAND == BAND - 1 || h == H_out - 1)
      flush(maps + h / BAND * BAND * W_out, shared, (h % BAND + 1) * W_out);
  }
}
