// One step of a tanh RNN (G = 1) or an LSTM (G = 4). z holds the inputs' share of each gate.
// A warp computes one unit of one sequence, and a block's warps take the same unit of different
// sequences, so that they find its weights in the cache. c_before and c may be the same array.
#ifndef G  // so that this cell compiles by itself
#define G 4
#endif

__device__ float sigmoid(float z) {
  return 1.0f / (1.0f + expf(-z));
}

__global__ void step(float* h, float* c, const float* z, const float* w_hh, const float* h_before,
                     const float* c_before, int B, int H) {
  const int lane = threadIdx.x, unit = blockIdx.x % H;
  const size_t b = blockIdx.x / H * blockDim.y + threadIdx.y;
  if (b >= B) return;

  // BEGIN SOLUTION
  float gates[G] = {};
  for (int k = lane; k < H; k += 32)  // neighbours read neighbours
    for (int g = 0; g < G; g++)
      gates[g] += w_hh[(size_t)(g * H + unit) * H + k] * h_before[b * H + k];
  for (int g = 0; g < G; g++)
    for (int half = 16; half > 0; half /= 2) gates[g] += __shfl_down_sync(~0u, gates[g], half);
  if (lane > 0) return;

  for (int g = 0; g < G; g++) gates[g] += z[(b * G + g) * H + unit];
  const size_t at = b * H + unit;
#if G == 1
  h[at] = tanhf(gates[0]);
#else
  c[at] = sigmoid(gates[1]) * c_before[at] + sigmoid(gates[0]) * tanhf(gates[2]);
  h[at] = sigmoid(gates[3]) * tanhf(c[at]);
#endif
  // END SOLUTION
}
