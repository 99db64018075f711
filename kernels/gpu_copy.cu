// y = x. Each thread moves four floats with one 16-byte load and one 16-byte store.
__global__ void copy(float* y, const float* x, size_t n) {
  // BEGIN SOLUTION
  const size_t first = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (first + 4 <= n) {
    *(float4*)(y + first) = *(const float4*)(x + first);
  } else {
    for (size_t i = first; i < n; i++) y[i] = x[i];  // the last one to three floats
  }
  // END SOLUTION
}
