// z = x w_ihᵀ + b_ih + b_hh for every step at once: one matrix product, since none of it waits for
// h. x is rows × I, w_ih is N × I and z is rows × N.
//
// A block of 16 × 16 threads computes a square of PARTS × PARTS parts of z, each 64 × 64. A thread
// keeps 4 × 4 sums of every part in registers.
#ifndef I  // so that this cell compiles by itself
#define I 128
#define N 128
#define PARTS 1
#endif

constexpr int TILE = 64 * PARTS;
constexpr int DEPTH = 16;  // the inputs that are in shared memory at a time

// Transposed, so that a thread reads four rows at once. The padding spreads the stores over banks.
using Slab = float[DEPTH][TILE + 4];

// Four inputs of one row, with zeros outside the matrix.
__device__ float4 four_inputs(const float* matrix, int row, int rows, int i) {
  if (row >= rows || i >= I) return {};
  const float* p = matrix + (size_t)row * I + i;
  if (I % 4 == 0) return *(const float4*)p;
  return {p[0], i + 1 < I ? p[1] : 0.0f, i + 2 < I ? p[2] : 0.0f, i + 3 < I ? p[3] : 0.0f};
}

__device__ void put(Slab& slab, int row, int i, float4 values) {
  slab[i][row] = values.x;
  slab[i + 1][row] = values.y;
  slab[i + 2][row] = values.z;
  slab[i + 3][row] = values.w;
}

// Where a thread's r-th row, or column, lies in the tile.
__device__ int place(int thread, int r) {
  return r / 4 * 64 + 4 * thread + r % 4;
}

__device__ void take(float (&values)[4 * PARTS], const float* line, int thread) {
#pragma unroll
  for (int r = 0; r < 4 * PARTS; r += 4) {
    const float4 four = *(const float4*)(line + place(thread, r));
    values[r] = four.x, values[r + 1] = four.y, values[r + 2] = four.z, values[r + 3] = four.w;
  }
}

__global__ void __launch_bounds__(256, 2)
    project(float* __restrict__ z, const float* __restrict__ x, const float* __restrict__ w_ih,
            const float* __restrict__ b_ih, const float* __restrict__ b_hh, int rows) {
  __shared__ alignas(16) Slab x_slabs[2], w_slabs[2];
  const int top = blockIdx.x * TILE, left = blockIdx.y * TILE;
  const int across = threadIdx.x % 16, down = threadIdx.x / 16;
  const int my_row = threadIdx.x / 4, my_input = threadIdx.x % 4 * 4;  // what this thread fetches

  float4 x_next[PARTS], w_next[PARTS];
  auto fetch = [&](int first) {
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
      x_next[p] = four_inputs(x, top + 64 * p + my_row, rows, first + my_input);
      w_next[p] = four_inputs(w_ih, left + 64 * p + my_row, N, first + my_input);
    }
  };

  float sums[4 * PARTS][4 * PARTS] = {};
  fetch(0);
  for (int first = 0, side = 0; first < I; first += DEPTH, side ^= 1) {
#pragma unroll
    for (int p = 0; p < PARTS; p++) {
      put(x_slabs[side], 64 * p + my_row, my_input, x_next[p]);
      put(w_slabs[side], 64 * p + my_row, my_input, w_next[p]);
    }
    __syncthreads();       // this side is written, and nobody still reads the other
    fetch(first + DEPTH);  // it arrives during the arithmetic
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
      float xs[4 * PARTS], ws[4 * PARTS];
      take(xs, x_slabs[side][i], down);
      take(ws, w_slabs[side][i], across);
#pragma unroll
      for (int r = 0; r < 4 * PARTS; r++)
#pragma unroll
        for (int c = 0; c < 4 * PARTS; c++) sums[r][c] += xs[r] * ws[c];
    }
  }

#pragma unroll
  for (int c = 0; c < 4 * PARTS; c += 4) {
    const int n = left + place(across, c);
    float bias[4];
#pragma unroll
    for (int j = 0; j < 4; j++) bias[j] = n + j < N ? b_ih[n + j] + b_hh[n + j] : 0.0f;
#pragma unroll
    for (int r = 0; r < 4 * PARTS; r++) {
      const int row = top + place(down, r);
      if (row >= rows || n >= N) continue;
      float* to = z + (size_t)row * N + n;
      const float* s = &sums[r][c];
      if (N % 4 == 0) {
        *(float4*)to = {s[0] + bias[0], s[1] + bias[1], s[2] + bias[2], s[3] + bias[3]};
      } else {
#pragma unroll
        for (int j = 0; j < 4; j++)
          if (n + j < N) to[j] = s[j] + bias[j];
      }
    }
  }
}
