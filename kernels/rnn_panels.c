// A tanh RNN (G = 1) or an LSTM (G = 4), in register tiles. The weights are packed into panels,
// each WIDE vectors across: the four gates of LANES units, or for the RNN 4 x LANES units. A tile
// is ROWS rows of inputs times one panel, and its sums stay in registers:
//
//   ROWS rows of x or h      one panel             ROWS x WIDE vectors of sums
//   [ . . . k . . . ]    x   [ i | f | g | o ] k   ->   [ i | f | g | o ]
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#if defined(__AVX512F__)  // 32 registers of 16 floats
enum { LANES = 16, ROWS = 6 };
#elif defined(__AVX__)  // 16 of 8
enum { LANES = 8, ROWS = 3 };
#else
enum { LANES = 4, ROWS = 3 };
#endif
enum { WIDE = 4, ROWS_AHEAD = 48, CACHE_LINE = 64 };
enum { SPLIT_EITHER, SPLIT_BATCH, SPLIT_UNITS };

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef unsigned Bits __attribute__((vector_size(4 * LANES)));
typedef Vector Strip[WIDE];  // one row of a panel, or of a tile's sums

typedef struct {
  float *y, *c;
  const float *x, *w_ih, *w_hh, *b_ih, *b_hh, *h0;
  size_t T, B, I, H, G;
  size_t units, panels;  // the units in one panel, and the panels that cover H
  size_t ahead;          // the steps whose inputs are multiplied together
  Strip *packed, *sums;  // panels x (1 + I + H), the bias first; and panels x ahead x B
} Layer;

typedef struct {
  size_t first, end;
} Range;

static size_t smaller(size_t a, size_t b) {
  return a < b ? a : b;
}

// One of `parts` equal stretches of 0 to n. The last ones may be short, or empty.
static Range share(size_t n, size_t part, size_t parts) {
  const size_t each = (n + parts - 1) / parts;
  return (Range){smaller(part * each, n), smaller(part * each + each, n)};
}

// exp(z) - 1 in every lane; the C library's takes one float at a time. With z = n ln 2 + r, exp(z)
// is 2^n, made from its bits, times a short series in r. NaN fails the comparison, and stays NaN.
static inline Vector exp_minus_1(Vector z) {
  const Vector limit = (Vector){0} + 80.0f;
  const Bits sign = (Bits)z & 0x80000000u, beyond = (Bits)((Vector)((Bits)z ^ sign) > limit);
  z = (Vector)((beyond & (sign | (Bits)limit)) | (~beyond & (Bits)z));
  const Vector rounded = z * 1.44269504f + 0x1.8p23f;  // so large that its last bits are n
  const Vector n = rounded - 0x1.8p23f, power = (Vector)(((Bits)rounded + 127) << 23);
  const Vector r = z - n * 0.693359375f + n * 2.12194440e-4f;  // ln 2 in two parts
  const Vector tail = 1 / 24.0f + r * (1 / 120.0f + r * (1 / 720.0f + r * (1 / 5040.0f)));
  return power * (r + r * r * (0.5f + r * (1 / 6.0f + r * tail))) + (power - 1.0f);
}

static inline Vector sigmoid(Vector z) {
  return 1.0f / (2.0f + exp_minus_1(-z));
}

static inline Vector vector_tanh(Vector z) {
  const Vector e = exp_minus_1(2.0f * z);
  return e / (e + 2.0f);
}

// sums[r] += the K floats of rows[r] times the K strips of `panel`, for each r below `count`.
// Inlined where `count` is a constant, so that the compiler can unroll the loops over r.
static inline __attribute__((always_inline)) void tile(Strip* sums[], const float* rows[],
                                                       int count, Strip* panel, size_t K) {
  // BEGIN SOLUTION
  Strip held[ROWS];
  for (int r = 0; r < count; r++)
    for (int v = 0; v < WIDE; v++) held[r][v] = (*sums[r])[v];
  for (size_t k = 0; k < K; k++)
    for (int r = 0; r < count; r++)
      for (int v = 0; v < WIDE; v++) held[r][v] += rows[r][k] * panel[k][v];
  for (int r = 0; r < count; r++)
    for (int v = 0; v < WIDE; v++) (*sums[r])[v] = held[r][v];
  // END SOLUTION
}

// The same for `steps` steps of some sequences. Step t of sequence b is row t * B + b in both.
static void multiply(Strip* sums, const float* inputs, Strip* panel, size_t K, size_t B,
                     Range batch, size_t steps) {
  Strip* targets[ROWS];
  const float* rows[ROWS];
  int count = 0;
  for (size_t t = 0; t < steps; t++)
    for (size_t b = batch.first; b < batch.end; b++) {
      targets[count] = sums + t * B + b, rows[count] = inputs + (t * B + b) * K;
      if (++count == ROWS) tile(targets, rows, ROWS, panel, K), count = 0;
    }
  for (; count >= 2; count -= 2) tile(targets + count - 2, rows + count - 2, 2, panel, K);
  if (count) tile(targets, rows, 1, panel, K);
}

// From one sequence's sums for one panel to `count` of its units. Only the last panel has fewer.
static inline void activate(float* h, float* c, Strip z, size_t G, size_t count) {
  Strip next;
  if (G == 1) {
    for (int v = 0; v < WIDE; v++) next[v] = vector_tanh(z[v]);
  } else {
    Vector kept = {0};
    memcpy(&kept, c, count * sizeof(float));
    kept = sigmoid(z[1]) * kept + sigmoid(z[0]) * vector_tanh(z[2]);
    next[0] = sigmoid(z[3]) * vector_tanh(kept);
    memcpy(c, &kept, count * sizeof(float));
  }
  memcpy(h, next, count * sizeof(float));
}

// Step t, for these sequences and these panels. It reads every unit of step t - 1.
void step(const Layer* l, size_t t, Range batch, Range panels) {
  const size_t B = l->B, I = l->I, H = l->H;
  const float* h = t == 0 ? l->h0 : l->y + (t - 1) * B * H;
  for (size_t p = panels.first; p < panels.end; p++) {
    Strip *panel = l->packed + p * (1 + I + H), *sums = l->sums + p * l->ahead * B;
    if (t % l->ahead == 0) {  // x does not wait for h, so several steps can fill a tile
      const size_t steps = smaller(l->ahead, l->T - t);
      for (size_t s = 0; s < steps; s++)
        for (size_t b = batch.first; b < batch.end; b++)
          memcpy(sums[s * B + b], panel[0], sizeof(Strip));
      multiply(sums, l->x + t * B * I, panel + 1, I, B, batch, steps);
    }
    sums += t % l->ahead * B;
    multiply(sums, h, panel + 1 + I, H, B, batch, 1);
    const size_t first = p * l->units, count = smaller(l->units, H - first);
    for (size_t b = batch.first; b < batch.end; b++) {
      float *next = l->y + (t * B + b) * H + first, *c = l->G == 4 ? l->c + b * H + first : NULL;
      if (l->G == 4 && count == LANES)
        activate(next, c, sums[b], 4, LANES);  // constants turn its copies into single moves
      else
        activate(next, c, sums[b], l->G, count);
    }
  }
}

// Copies torch.nn's weights, a row for each gate of each unit, into these panels' columns.
void pack(const Layer* l, Range panels) {
  const size_t I = l->I, H = l->H, COLUMNS = WIDE * LANES;
  for (size_t p = panels.first; p < panels.end; p++) {
    float* panel = (float*)(l->packed + p * (1 + I + H));
    size_t row[WIDE * LANES];
    for (size_t n = 0; n < COLUMNS;
         n++)  // columns past the last unit repeat it, and are not stored
      row[n] = n / l->units * H + smaller(p * l->units + n % l->units, H - 1);
    for (size_t n = 0; n < COLUMNS; n++) *panel++ = l->b_ih[row[n]] + l->b_hh[row[n]];
    for (size_t k = 0; k < I; k++)
      for (size_t n = 0; n < COLUMNS; n++) *panel++ = l->w_ih[row[n] * I + k];
    for (size_t k = 0; k < H; k++)
      for (size_t n = 0; n < COLUMNS; n++) *panel++ = l->w_hh[row[n] * H + k];
  }
}

size_t panel_units(size_t G) {
  return WIDE * LANES / G;
}

// A layer and its scratch memory in one block, for free(). NULL if there is no room.
Layer* new_layer(float* y, float* c, const float* x, const float* w_ih, const float* w_hh,
                 const float* b_ih, const float* b_hh, const float* h0, size_t T, size_t B,
                 size_t I, size_t H, size_t G) {
  const size_t units = panel_units(G), panels = (H + units - 1) / units;
  const size_t ahead = (ROWS_AHEAD + B - 1) / B, strips = panels * (1 + I + H + ahead * B);
  Layer* l = malloc(sizeof(Layer) + CACHE_LINE + strips * sizeof(Strip));
  if (!l) return NULL;
  *l = (Layer){y, c, x, w_ih, w_hh, b_ih, b_hh, h0, T, B, I, H, G, units, panels, ahead};
  l->packed = (Strip*)(((size_t)(l + 1) / CACHE_LINE + 1) * CACHE_LINE);
  l->sums = l->packed + panels * (1 + I + H);
  return l;
}

// The arrays are those of the last two labs; c is NULL for the RNN. Returns whether it had memory.
int recurrent_forward(float* y, float* c, const float* x, const float* w_ih, const float* w_hh,
                      const float* b_ih, const float* b_hh, const float* h0, size_t T, size_t B,
                      size_t I, size_t H, size_t G, size_t split) {
  Layer* l = new_layer(y, c, x, w_ih, w_hh, b_ih, b_hh, h0, T, B, I, H, G);
  if (!l) return 0;
#pragma omp parallel
  {
    const size_t me = omp_get_thread_num(), threads = omp_get_num_threads();
    const int suits_batch = B >= ROWS * threads || B >= l->panels;
    const int by_batch = split == SPLIT_EITHER ? suits_batch : split == SPLIT_BATCH;
    // BEGIN SOLUTION
    const Range mine = share(l->panels, me, threads);
    pack(l, mine);
    if (by_batch) {
#pragma omp barrier  // every panel is packed before any thread reads them all
      for (size_t t = 0; t < T; t++) step(l, t, share(B, me, threads), (Range){0, l->panels});
    } else {
      for (size_t t = 0; t < T; t++) {
        step(l, t, (Range){0, B}, mine);
#pragma omp barrier  // all of y[t] is written before the next step reads it
      }
    }
    // END SOLUTION
  }
  free(l);
  return 1;
}
