// Kernels with one access pattern each, for grids that cover their arrays exactly.
constexpr int THREADS = 256;

// y[i] = x[i * stride].
__global__ void strided(float* y, const float* x, int stride) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  y[i] = x[i * stride];
}

// y = x, with every warp starting one float past a sector's boundary.
__global__ void misaligned(float* y, const float* x, int n) {
  const int i = (blockIdx.x * THREADS + threadIdx.x + 1) % n;
  y[i] = x[i];
}

// y = x, by way of shared memory, where neighbouring threads keep their values STRIDE apart.
template <typename T, int STRIDE>
__global__ void banked(float* y, const float* x) {
  __shared__ T tile[THREADS * STRIDE];
  const int first = blockIdx.x * THREADS, t = threadIdx.x;
  const int other = (t + 32) % THREADS;  // another warp's value, so that the load cannot be elided
  tile[t * STRIDE] = ((const T*)x)[first + t];
  __syncthreads();  // the tile is complete
  ((T*)y)[first + other] = tile[other * STRIDE];
}

// y[i] = value, which every thread reads from one word of shared memory.
__global__ void broadcast(float* y, float value) {
  __shared__ float word;
  if (threadIdx.x == 0) word = value;
  __syncthreads();  // the word is written
  y[blockIdx.x * THREADS + threadIdx.x] = word;
}
