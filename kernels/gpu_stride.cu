// y[i] = x[i * stride]. Neighbouring threads write neighbours, but read `stride` floats apart.
constexpr int EACH = 4;  // loads that a thread has in flight, so that latency is not the limit

__global__ void gather(float* __restrict__ y, const float* __restrict__ x, size_t n, int stride) {
  const size_t first = (size_t)blockIdx.x * blockDim.x * EACH + threadIdx.x;
  float values[EACH];
#pragma unroll
  for (int j = 0; j < EACH; j++) values[j] = x[min(first + j * blockDim.x, n - 1) * stride];
#pragma unroll
  for (int j = 0; j < EACH; j++)
    if (first + j * blockDim.x < n) y[first + j * blockDim.x] = values[j];
}
