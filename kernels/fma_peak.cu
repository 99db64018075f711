// Multiply-adds and almost nothing else. Each thread advances CHAINS independent values, so one
// can issue while the others are still in the pipeline.
#ifndef CHAINS
#define CHAINS 8
#endif

__global__ void multiply_add(float* y, const float* x, int n, int steps, float decay) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float input = x[i];
  float values[CHAINS], sum = 0.0f;
  for (int j = 0; j < CHAINS; j++) values[j] = j;
#pragma unroll 64
  for (int step = 0; step < steps; step++)
    for (float& value : values) value = value * decay + input;
  for (float value : values) sum += value;
  y[i] = sum;
}
