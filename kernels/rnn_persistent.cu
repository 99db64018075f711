// Every step of a tanh RNN (G = 1) or an LSTM (G = 4) in one launch, with w_hh kept on the chip.
//
// A group of MEMBERS blocks takes SEQUENCES sequences through all their steps. Each block owns
// UNITS of the H units, and so UNITS × G rows of w_hh, which its threads share out:
//
//               slice 0   slice 1   slice 0   slice 1  ...     A quad is four columns. A thread
//     tile 0  | quad 0  | quad 0  | quad 1  | quad 1  |        keeps QUADS quads of its tile's
//     tile 1  |         |         |         |         |        four rows in registers.
//      ...
//
// In a step every thread multiplies its weights by h. Then one thread for each unit of each
// sequence adds up the slices and finishes the unit. Groups never wait for each other.
#ifndef H  // an RNN that one block holds, so that this cell compiles by itself
#define H 128
#define G 1
#define THREADS 256
#define MEMBERS 1
#define UNITS 128
#define SEQUENCES 1
#define SLICES 8
#define QUADS 4
#endif

constexpr int TILES = UNITS * G / 4;
constexpr int WIDTH = 4 * QUADS * SLICES;  // H, padded with zeros

struct alignas(4 * G) Gates {
  float of[G];
};

struct Shared {
  float h[SEQUENCES][WIDTH];
  Gates partial[SEQUENCES][SLICES][UNITS];  // 4 / G of them are a tile's four sums
};

// Indexed only by constants, once the loops are unrolled: otherwise it could not be in registers.
using Weights = float4[QUADS][4];

// Four weights of the block's row `row`, from column k. A unit's gates are neighbouring rows.
__device__ float4 four_weights(const float* w_hh, int first_unit, int row, int k) {
  const int unit = first_unit + row / G;
  if (unit >= H || k >= H) return {};
  const float* p = w_hh + (size_t)(row % G * H + unit) * H + k;
  if (H % 4 == 0) return *(const float4*)p;
  return {p[0], k + 1 < H ? p[1] : 0.0f, k + 2 < H ? p[2] : 0.0f, k + 3 < H ? p[3] : 0.0f};
}

// This thread's part of w_hh h, for one sequence: a sum for each of its tile's four rows.
__device__ float4 multiply(const Weights& weights, const float* h, int slice) {
  float sums[4] = {};
  // BEGIN SOLUTION
#pragma unroll
  for (int quad = 0; quad < QUADS; quad++) {
    const float4 v = ((const float4*)h)[quad * SLICES + slice];  // one load serves 16 products
#pragma unroll
    for (int row = 0; row < 4; row++) {
      const float4 w = weights[quad][row];
      sums[row] = sums[row] + w.x * v.x + w.y * v.y + w.z * v.z + w.w * v.w;
    }
  }
  // END SOLUTION
  return {sums[0], sums[1], sums[2], sums[3]};
}

__device__ float sigmoid(float z) {
  return __fdividef(1.0f, 1.0f + __expf(-z));
}

// A unit's new h, from the inputs' share of its gates and the slices' sums. An LSTM updates `cell`.
__device__ float finish(Gates gates, const Gates (&partial)[SLICES][UNITS], int u, float& cell) {
  // BEGIN SOLUTION
#pragma unroll
  for (int slice = 0; slice < SLICES; slice++) {
    const Gates part = partial[slice][u];
    for (int g = 0; g < G; g++) gates.of[g] += part.of[g];
  }
#if G == 1
  return tanhf(gates.of[0]);
#else
  cell = sigmoid(gates.of[1]) * cell + sigmoid(gates.of[0]) * tanhf(gates.of[2]);
  return sigmoid(gates.of[3]) * tanhf(cell);
#endif
  // END SOLUTION
}

// The blocks of a group send each other h as letters: a value and the step that needs it, in one
// 8-byte store. So a letter is its own flag, and takes no fence and no barrier. Two mailboxes are
// used in turn. A block can write step t + 2's letters only when it has everyone's for t + 1, and
// nobody sends those before reading all of step t's, so none is overwritten unread.
using Letter = unsigned long long;

#if MEMBERS > 1
constexpr int LETTERS = (SEQUENCES * H + THREADS - 1) / THREADS;  // for each thread
constexpr int PATIENCE = 1 << 23;  // some seconds of looking, so that a mistake cannot hang the GPU

__device__ void send(volatile Letter* to, float value, int step) {
  *to = (Letter)step << 32 | __float_as_uint(value);
}

__device__ void receive(Shared& shared, const volatile Letter* mailbox, int count, int step) {
  Letter letters[LETTERS];
#pragma unroll
  for (int i = 0; i < LETTERS; i++)  // those past `count` are not waited for
    letters[i] = i * THREADS + threadIdx.x < count ? 0 : (Letter)step << 32;
  auto is_due = [&](int i) { return (int)(letters[i] >> 32) != step; };

  for (int looks = 0, waiting = true; waiting; looks++) {
    if (looks == PATIENCE) __trap();
#pragma unroll
    for (int i = 0; i < LETTERS; i++)  // all the loads are under way before any is looked at
      if (is_due(i)) letters[i] = mailbox[i * THREADS + threadIdx.x];
    waiting = false;
#pragma unroll
    for (int i = 0; i < LETTERS; i++) waiting |= is_due(i);
  }
#pragma unroll
  for (int i = 0; i < LETTERS; i++) {
    const unsigned n = i * THREADS + threadIdx.x;
    if (n < SEQUENCES * H) shared.h[n / H][n % H] = __uint_as_float((unsigned)letters[i]);
  }
}
#endif

// The grid is MEMBERS × groups. `mail` is 2 × B × H, and starts as zeros.
__global__ void __launch_bounds__(THREADS, 1)
    recur(float* __restrict__ y, float* c, Letter* mail, const float* z,
          const float* __restrict__ w_hh, const float* h0, const float* c0, int T, int B) {
  extern __shared__ float4 memory[];
  Shared& shared = *(Shared*)memory;
  const int first_unit = blockIdx.x * UNITS;
  const int tile = threadIdx.x % TILES, slice = threadIdx.x / TILES;  // what it multiplies
  const int u = threadIdx.x % UNITS, s = threadIdx.x / UNITS;         // what it finishes
  const int unit = first_unit + u;

  Weights weights;
#pragma unroll
  for (int quad = 0; quad < QUADS; quad++)
#pragma unroll
    for (int row = 0; row < 4; row++)
      weights[quad][row] =
          four_weights(w_hh, first_unit, 4 * tile + row, 4 * (quad * SLICES + slice));

  for (int first = blockIdx.y * SEQUENCES; first < B; first += gridDim.y * SEQUENCES) {
    const int sequences = min(SEQUENCES, B - first);
    for (int n = threadIdx.x; n < sequences * WIDTH; n += THREADS) {
      const int row = n / WIDTH, k = n % WIDTH;
      shared.h[row][k] = k < H ? h0[(size_t)(first + row) * H + k] : 0.0f;
    }
    const bool finishes = s < sequences && unit < H;
    const size_t at = (size_t)(first + s) * H + unit, state = (size_t)B * H;
    float cell = G == 4 && finishes ? c0[at] : 0.0f;
    const float* my_z = z + (size_t)(first + s) * G * H + unit;
    auto next_inputs = [&](bool exist) {
      Gates inputs = {};
      if (finishes && exist)
        for (int g = 0; g < G; g++) inputs.of[g] = my_z[g * H];
      my_z += G * state;
      return inputs;
    };

    Gates inputs = next_inputs(true);
    for (int t = 0; t < T; t++) {
      const Gates next = next_inputs(t + 1 < T);  // a whole step early, to hide the load
#if MEMBERS > 1
      if (t > 0) receive(shared, mail + t % 2 * state + (size_t)first * H, sequences * H, t);
#endif
      __syncthreads();  // h is whole, and the last step's sums have been read
      if (slice < SLICES) {
#pragma unroll 1
        for (int i = 0; i < (SEQUENCES == 1 ? 1 : sequences); i++)
          ((float4*)shared.partial[i][slice])[tile] = multiply(weights, shared.h[i], slice);
      }
      __syncthreads();  // the sums are written, and h has been read

      if (finishes) {
        const float h = finish(inputs, shared.partial[s], u, cell);
#if MEMBERS > 1
        send(mail + (t + 1) % 2 * state + at, h, t + 1);
#else
        if (t + 1 < T) shared.h[s][u] = h;
#endif
        y[t * state + at] = h;
      }
      inputs = next;
    }
    if (G == 4 && finishes) c[at] = cell;
  }
}
