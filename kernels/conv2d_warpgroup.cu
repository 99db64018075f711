// Split operands on Hopper's warpgroup instruction, wgmma, which multiplies a 64 x 16 tile in the
// registers of four warps by a 16 x COLUMNS one in shared memory, while the warps go on working.
// A block is one warpgroup. It prepares the filters once, and then takes one image after another.
//
//                      K * C terms          filter row 0 | 1 | ... | K - 1
//   top's row r,    [ 32 pixels' windows ]  *   [ M maps of each ]    ->  y, rows r, r - 1, ...
//   bottom's row r  [ 32 pixels' windows ]
//
// Each row's products start from zero and are added up outside the tensor core. So two windows
// side by side can have a scale of their own, and come straight from x. An image's maps gather in
// shared memory, and the copy engine stores them in one piece while the next image begins.
#include <gpulab_mma.h>

#ifndef C  // layer 2, so that this file compiles by itself
#define C 12
#define M 24
#define H 33
#define W 33
#define K 5
#define PIECES 2
#endif

constexpr int H_out = H - K + 1, W_out = W - K + 1, N = H_out * W_out;
constexpr int ROWS = (H_out + 1) / 2;  // of y's top side, and of its bottom; they may share one
constexpr int CHANNELS = C / 4;        // of one lane: four lanes share a window
constexpr int STEPS = (CHANNELS * K + 3) / 4, COLUMNS = K * M, THREADS = 128;
constexpr float LARGEST = 0x1p90f;  // beyond this, a scaled sum might overflow

// A step of the filters as wgmma reads it, in blocks of 8 columns by 8 terms.
typedef half Tile[COLUMNS / 8][2][8][8];

struct Shared {
  alignas(128) Tile filters[PIECES][STEPS];
  alignas(128) float maps[M * N];
  float unscale[M];
};

// A lane's channels of the windows of two neighbouring pixels: as in x, and scaled and split.
typedef float Values[CHANNELS][K + 1];

struct Windows {
  float pieces[PIECES][CHANNELS][K + 1];
  float size, unscale;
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

// A miss brings the next rows into L2 as well.
__device__ float read(const float* from) {
  float value;
  asm volatile("ld.global.L2::256B.f32 %0, [%1];" : "=f"(value) : "l"(from));
  return value;
}

// Before a barrier, this shows a thread's shared stores to the tensor cores and the copy engine.
__device__ void publish() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Until `finish_store` and a barrier, the shared maps must be left alone.
__device__ void begin_store(float* maps, const Shared& shared) {
  if (threadIdx.x > 0) return;
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(maps),
               "r"((unsigned)__cvta_generic_to_shared(shared.maps)), "n"(4 * M * N)
               : "memory");
  asm volatile("cp.async.bulk.commit_group;" ::: "memory");
}

__device__ void finish_store() {
  asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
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
__device__ void publish() {}
__device__ void finish_store() {}

__device__ float read(const float* from) {
  return *from;
}

__device__ void begin_store(float* maps, const Shared& shared) {
  for (int n = threadIdx.x; n < M * N; n += THREADS) maps[n] = shared.maps[n];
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
      const bool is_real = p < K && j < CHANNELS * K;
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

__device__ void load(Values& values, const float* corner) {
#pragma unroll
  for (int c = 0; c < CHANNELS; c++)
#pragma unroll
    for (int q = 0; q <= K; q++) values[c][q] = read(corner + c * H * W + q);
}

__device__ Windows split(const Values& values) {
  Windows windows;
#pragma unroll
  for (int c = 0; c < CHANNELS; c++) {  // a short chain for each channel, so that they overlap
    float size = fabsf(values[c][0]);
#pragma unroll
    for (int q = 1; q <= K; q++) size = fmaxf(size, fabsf(values[c][q]));
    windows.size = c ? fmaxf(windows.size, size) : size;
  }
  const float scale = scale_for(largest_of(4, windows.size));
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
  for (int pair = 2 * PIECES - 2; pair >= 0; pair--)  // low * high, high * low, high * high
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      const auto product = pair == 2 * PIECES - 2 && step == 0 ? begin<false> : begin<true>;
      product(products, inputs[pair / 2][step], shared, pair % 2, step);
    }
  commit();
}

// Puts this lane's two pixels of a finished row in the shared maps.
__device__ void stage(float* place, const float (&sums)[M / 2], const float (&unscale)[M / 4],
                      const bool (&is_wanted)[2]) {
#pragma unroll
  for (int pixel = 0; pixel < 2; pixel++)
#pragma unroll
    for (int i = 0; i < M / 4; i++) {
      const float value = sums[i / 2 * 4 + 2 * pixel + i % 2] * unscale[i];
      if (is_wanted[pixel]) place[4 * i * N + pixel] = value;
    }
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
  // A warp has 16 columns of one side. The right and the bottom end at y's edges, so no load needs
  // a test, and what they repeat of the left and the top is stored only once.
  const int warp = threadIdx.x / 32, g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
  const int top = warp / 2 * (H_out - ROWS), w = warp % 2 * (W_out - 16) + 2 * g;
  const bool is_mine[2] = {w >= warp % 2 * 16, w + 1 >= warp % 2 * 16};
  constexpr int TURNS = ROWS + K - 1;  // a side's rows of x
  static_assert(ROWS > 1 && W_out >= 16 && W_out <= 32 && C % 4 == 0);

  const float largest_weight = prepare_filters(shared, k);
  publish();
  __syncthreads();  // the filters are complete
  float unscale[M / 4];
#pragma unroll
  for (int i = 0; i < M / 4; i++) unscale[i] = shared.unscale[4 * i + t];

  // Three rows are under way: one is multiplied, the next is split, and a third is loaded.
  const float* corner = x + ((size_t)blockIdx.x * C + t * CHANNELS) * H * W + top * W + w;
  Values values;
  load(values, corner);
  Windows windows = split(values);
  load(values, corner += W);
  float products[COLUMNS / 2] = {}, sums[K][M / 2] = {};  // sums[p] has had filter rows 0 to p

#pragma unroll 1
  for (size_t b = blockIdx.x; b < B; b += gridDim.x) {
    // The loads run on into the next image. After the last, they go back to its own first rows.
    const int to_next = (b + gridDim.x < B ? (int)gridDim.x * C * H * W : 0) - (TURNS - 1) * W;
    float* place = shared.maps + t * N + top * W_out + w;
    float largest = largest_weight;

#pragma unroll 1
    for (int r = 0; r < TURNS; r++) {
      corner += r == TURNS - 2 ? to_next : W;
      multiply(products, windows, shared);
      const float of_row = windows.unscale;
      largest = fmaxf(largest, windows.size);
      if (r == K) {
        finish_store();
        __syncthreads();  // the last image's maps have been read
      }
      stage(place + (r - K) * W_out, sums[K - 1], unscale,
            {is_mine[0] && r >= K, is_mine[1] && r >= K});
      windows = split(values);
      load(values, corner);
      finish(products);
#pragma unroll
      for (int p = K - 1; p >= 0; p--)
#pragma unroll
        for (int n = 0; n < M / 2; n++)
          sums[p][n] = products[p * M / 2 + n] * of_row + (p ? sums[p - 1][n] : -0.0f);
    }

    if (warp / 2 || H_out % 2 == 0)
      stage(place + (ROWS - 1) * W_out, sums[K - 1], unscale, is_mine);
    publish();
    if (__syncthreads_or(largest > LARGEST)) {  // the maps are complete
      sum_directly(shared.maps, x + b * C * H * W, k);
      publish();
      __syncthreads();  // and now they are right
    }
    begin_store(y + b * M * N, shared);
  }
  finish_store();
}
