// Reads x and writes next to nothing. Each thread sums a strided slice, 16 bytes at a time; each
// warp folds its sums and adds them to the total.
__global__ void read_all(float* total, const float* x, size_t n) {
  const size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  const size_t threads = (size_t)gridDim.x * blockDim.x;

  float sum = thread < n % 4 ? x[n - 1 - thread] : 0.0f;  // the floats that fill no float4
#pragma unroll 4
  for (size_t i = thread; i < n / 4; i += threads) {
    const float4 four = ((const float4*)x)[i];
    sum += four.x + four.y + four.z + four.w;
  }
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(0xffffffff, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}
