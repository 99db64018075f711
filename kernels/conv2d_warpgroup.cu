// Split operands on Hopper's warpgroup instruction, wgmma, which multiplies a 64 x 16 tile in the
// registers of four warps by a 16 x COLUMNS one in shared memory, while the warps go on working.
// A block is one warpgroup. It prepares the filters once, and then takes one image after another.
//
//                      K * C terms          filter row 0 | 1 | ... | K - 1
//   row r,        [ 32 pixels' windows ]  *      [ M maps of each ]       ->  y, rows r, r - 1, ...
//   row r + ROWS  [ 32 pixels' windows ]
//
// Each row's products start from zero and are added up outside the tensor core. So a window can
// have a scale of its own, and the image waits in shared memory just as it was in x.
#include <gpulab_mma.h>

#ifndef C  // layer 2, so that this file compiles by itself
#define C 12
#define M 24
#define H 33
#define W 33
#define K 5
#define PIECES 2
#define BAND 5  // rows of y that wait in shared memory to be stored
#endif

constexpr int H_out = H - K + 1, W_out = W - K + 1, N = H_out * W_out;
constexpr int ROWS = (H_out + 1) / 2;  // of y's top side; the bottom may have one fewer
constexpr int CHANNELS = (C + 3) / 4;  // of one lane: four lanes share a window
constexpr int STEPS = (CHANNELS * K + 3) / 4, COLUMNS = K * M, THREADS = 128;
constexpr int RUN = BAND * W_out | 1;  // odd, so that a warp's maps are in different banks
constexpr float LARGEST = 0x1p90f;     // beyond this, a scaled sum might overflow

// A step of the filters as wgmma reads it, in blocks of 8 columns by 8 terms.
typedef half Tile[COLUMNS / 8][2][8][8];

struct Shared {
  alignas(128) Tile filters[PIECES][STEPS];
  alignas(16) float image[C * H * W];
  float band[2 * M][RUN];
  float unscale[M];
};

// A lane's channels of the windows of two neighbouring pixels, scaled and split.
struct Windows {
  float pieces[PIECES][CHANNELS][K + 1];
  float unscale;
};

#if defined(__CUDA_ARCH_FEAT_SM90_ALL) && defined(OPERANDS)  // the launcher lists the registers

// d = a * b, or d += a * b. It is only begun: until `finish`, a and d must be left alone.
template <bool ADDING>
__device__ void begin(float (&d)[COLUMNS / 2], const half2 (&pairs)[4], const Shared& shared,
                      int piece, int step) {
  const unsigned* a = (const unsigned*)pairs;
  // In units of 16 bytes: its address, and how far it is to the next 8 terms and 8 columns.
  const uint64_t tile =
      (uint64_t)16 << 32 | ((unsigned)__cvta_generic_to_shared(shared.filters) / 16 + (8u << 16) +
                            (piece * STEPS + step) * unsigned(sizeof(Tile) / 16));
  if (!ADDING) asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
  asm volatile("wgmma.mma_async.sync.aligned." OPERANDS ", 1, 1, 0;"
               : SUMS
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(tile), "n"((int)ADDING));
}

__device__ void commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ void finish(float (&d)[COLUMNS / 2]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
}

__device__ void begin_copy(float4* to, const float4* from) {
  asm volatile(
      "cp.async.cg.shared.global [%0], [%1], 16;" ::"r"((unsigned)__cvta_generic_to_shared(to)),
      "l"(from)
      : "memory");
}

// The fence shows ordinary stores, those of the filters, to the tensor cores.
__device__ void finish_copies() {
  asm volatile("cp.async.wait_all; fence.proxy.async.shared::cta;" ::: "memory");
}

#else  // the same, slowly, for any other GPU and for the emulator

template <bool ADDING>
__device__ void begin(float (&d)[COLUMNS / 2], const half2 (&pairs)[4], const Shared& shared,
                      int piece, int step) {
  const Tile& b = shared.filters[piece][step];
  const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
#pragma unroll
  for (int i = 0; i < COLUMNS / 8; i++) {
    const half2 weights[2] = {((const half2*)b[i][0][g])[t], ((const half2*)b[i][1][g])[t]};
    float(&sums)[4] = *(float(*)[4])(d + 4 * i);
    if (!ADDING) sums[0] = sums[1] = sums[2] = sums[3] = 0.0f;
    mma(sums, pairs, weights);
  }
}

__device__ void commit() {}
__device__ void finish(float (&d)[COLUMNS / 2]) {}
__device__ void finish_copies() {}

__device__ void begin_copy(float4* to, const float4* from) {
  *to = *from;
}

#endif

// The largest of `lanes` neighbouring lanes' sizes.
__device__ float largest_of(int lanes, float size) {
#pragma unroll
  for (int apart = 1; apart < lanes; apart *= 2)
    size = fmaxf(size, __shfl_xor_sync(~0u, size, apart));
  return size;
}

// The power of two that brings `size` to between 2^14 and 2^15, just under the largest half.
__device__ float scale_for(float size) {
  const unsigned exponent = __float_as_uint(fmaxf(size, 0x1p-110f)) & 0x7f800000;
  return __uint_as_float(((2 * 127u + 14) << 23) - exponent);
}

__device__ float inverse(float power_of_two) {
  return __uint_as_float((2 * 127u << 23) - __float_as_uint(power_of_two));
}

// One warp per filter. Lane t's sums will be those of maps t and t + 4 of every eight. Gives the
// largest size that this thread has seen.
__device__ float prepare_filters(Shared& shared, const float* k) {
  constexpr int TURNS = (K * STEPS + 1) / 2;
  const int lane = threadIdx.x % 32, term = lane % 16;
  float largest = 0.0f;
#pragma unroll
  for (int first = 0; first < M; first += 4) {
    const int m = first + threadIdx.x / 32;
    float weights[TURNS], size = 0.0f;
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      const int n = 2 * turn + lane / 16, p = n / STEPS,
                j = n % STEPS * 4 + term / 8 * 2 + term % 2;
      const int c = term % 8 / 2 * CHANNELS + j / K;
      const bool is_real = p < K && j < CHANNELS * K && c < C;
      weights[turn] = is_real ? k[((m * C + c) * K + p) * K + j % K] : 0.0f;
      size = fmaxf(size, fabsf(weights[turn]));
    }
    size = largest_of(32, size);
    largest = fmaxf(largest, size);
    const float scale = scale_for(size);
    if (lane == 0) shared.unscale[m] = inverse(scale);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      const int n = 2 * turn + lane / 16, p = n / STEPS;
      float rest = weights[turn] * scale;
#pragma unroll
      for (int i = 0; i < PIECES && p < K; i++) {
        const half piece = __float2half(rest);
        shared.filters[i][n % STEPS][(p * M + m) / 8][term / 8][m % 4 * 2 + m / 4 % 2][term % 8] =
            piece;
        rest -= __half2float(piece);
      }
    }
  }
  return largest;
}

__device__ void begin_fetching(Shared& shared, const float* image) {
  constexpr int QUADS = C * H * W / 4;
#pragma unroll
  for (int i = 0; i < QUADS; i += THREADS)
    if (i + THREADS <= QUADS || i + threadIdx.x < QUADS)
      begin_copy((float4*)shared.image + threadIdx.x + i, (const float4*)image + threadIdx.x + i);
}

// Those of pixels (r, w) and (r, w + 1). It raises `largest` to the largest size in them.
__device__ Windows windows_at(const Shared& shared, int r, int w, float& largest) {
  const int first = threadIdx.x % 4 * CHANNELS;
  const float* corner = shared.image + (first * H + r) * W + w;
  float values[CHANNELS][K + 1], size = 0.0f;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
#pragma unroll
    for (int q = 0; q <= K; q++) {
      const bool is_real = (C % 4 == 0 || first + c < C) && w + q / K < W_out;
      values[c][q] = is_real ? corner[c * H * W + q] : 0.0f;
      size = fmaxf(size, fabsf(values[c][q]));
    }
  largest = fmaxf(largest, size);
  const float scale = scale_for(largest_of(4, size));

  Windows windows;
  windows.unscale = inverse(scale);
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
#pragma unroll
    for (int q = 0; q <= K; q++) {
      // A half has the first 11 bits. The rest are the low piece.
      const float value = values[c][q] * scale;
      const float high = PIECES == 1 ? value : __uint_as_float(__float_as_uint(value) & ~0x1fff);
      windows.pieces[PIECES - 1][c][q] = value - high;
      windows.pieces[0][c][q] = high;
    }
  return windows;
}

// Begins all the products of a row. The tensor core cuts its sums off, so the large ones go last.
__device__ void multiply(float (&products)[COLUMNS / 2], const Windows& windows,
                         const Shared& shared) {
  half2 inputs[PIECES][STEPS][4];
#pragma unroll
  for (int i = 0; i < PIECES; i++)
#pragma unroll
    for (int n = 0; n < 4 * STEPS; n++) {
      auto term = [&](int j) {
        return j < CHANNELS * K ? windows.pieces[i][j / K][j % K + n % 2] : 0.0f;
      };
      inputs[i][n / 4][n % 4] = __floats2half2_rn(term(n / 2 * 2), term(n / 2 * 2 + 1));
    }
#pragma unroll
  for (int pair = 2 * PIECES - 2; pair >= 0;
       pair--)  // low times high, the reverse, high times high
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      const auto product = pair == 2 * PIECES - 2 && step == 0 ? begin<false> : begin<true>;
      product(products, inputs[pair / 2][step], shared, pair % 2, step);
    }
  commit();
}

// Puts this lane's part of a finished row in the band.
__device__ void stage(Shared& shared, const float (&sums)[M / 2], const float (&unscale)[M / 4],
                      int side, int h, int w) {
  float* place = &shared.band[side * M + threadIdx.x % 4][h % BAND * W_out + w];
#pragma unroll
  for (int pixel = 0; pixel < 2; pixel++)
    if (w + pixel < W_out)
#pragma unroll
      for (int i = 0; i < M / 4; i++)
        place[4 * i * RUN + pixel] = sums[i / 2 * 4 + 2 * pixel + i % 2] * unscale[i];
}

// Stores the top's and the bottom's `rows` from h on, with neighbours writing neighbours.
__device__ void flush(float* maps, const Shared& shared, int h, const int (&rows)[2]) {
  const unsigned warp = threadIdx.x / 32, start = warp * N + h * W_out;
  __syncthreads();  // the band is complete
#pragma unroll
  for (int i = 0; i < 2 * M; i += 4) {
    const int offset = i % M * N + i / M * ROWS * W_out, count = rows[i / M] * W_out;
    const int place =
        threadIdx.x % 32 - (start + offset % 8) % 8;  // so that lane 0 begins a sector
    float* to = maps + start + place;
    const float* from = shared.band[warp] + i * RUN;
#pragma unroll
    for (int n = 0; n < count + 7 && count > 0; n += 32) {
      const bool is_inner = n > 0 && n + 32 <= count;  // decided when compiling
      const float value = is_inner ? (from + place)[n] : from[min(unsigned(place + n), count - 1u)];
      if (is_inner || unsigned(place + n) < count) to[offset + n] = value;
    }
  }
  __syncthreads();  // everyone has finished reading it
}

// For an image or a filter with an infinity, or with a value too large to scale.
__device__ void sum_directly(float* maps, const float* image, const float* k) {
#pragma unroll 1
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

__global__ void __launch_bounds__(THREADS, 2)
    conv_warpgroup(float* __restrict__ y, const float* __restrict__ x, const float* __restrict__ k,
                   int B) {
  extern __shared__ __align__(128) float memory[];
  Shared& shared = *(Shared*)memory;
  // A warp's pixels are four apart, and the lanes of each an odd number: no two share a bank.
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int side = warp / 2, w = 4 * g + warp % 2 * 2;

  begin_fetching(shared, x + (size_t)blockIdx.x * C * H * W);
  const float largest_weight = prepare_filters(shared, k);
  float products[COLUMNS / 2] = {};

#pragma unroll 1
  for (size_t b = blockIdx.x; b < B; b += gridDim.x) {
    finish_copies();
    __syncthreads();  // the image is complete, and so are the filters
    float* maps = y + b * M * N;
    float largest = largest_weight, sums[K][M / 2] = {};  // sums[p] has had filter rows 0 to p
    float unscale[M / 4];
#pragma unroll
    for (int i = 0; i < M / 4; i++) unscale[i] = shared.unscale[4 * i + t];
    Windows windows = windows_at(shared, min(side * ROWS, H - 1), w, largest);

#pragma unroll 1
    for (int r = 0; r < ROWS + K - 1; r++) {
      multiply(products, windows, shared);
      // While the tensor cores work on this row: store the last one's result, and load the next.
      const int h = r - K;
      const float of_row = windows.unscale;
      if (h >= 0) stage(shared, sums[K - 1], unscale, side, h, w);
      if (h >= 0 && h % BAND == BAND - 1) flush(maps, shared, h + 1 - BAND, {BAND, BAND});
      if (r < ROWS + K - 2)
        windows = windows_at(shared, min(side * ROWS + r + 1, H - 1), w, largest);
      finish(products);
#pragma unroll
      for (int p = K - 1; p >= 0; p--)
#pragma unroll
        for (int n = 0; n < M / 2; n++)
          sums[p][n] = products[p * M / 2 + n] * of_row + (p ? sums[p - 1][n] : -0.0f);
    }

    const bool is_too_large = __syncthreads_or(largest > LARGEST);  // nobody needs the image now
    if (b + gridDim.x < B) begin_fetching(shared, x + (b + gridDim.x) * C * H * W);
    stage(shared, sums[K - 1], unscale, side, ROWS - 1, w);
    constexpr int STORED = (ROWS - 1) / BAND * BAND;
    flush(maps, shared, STORED, {ROWS - STORED, H_out - ROWS - STORED});
    if (is_too_large) sum_directly(maps, x + b * C * H * W, k);
  }
}
