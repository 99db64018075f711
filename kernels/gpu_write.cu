// Writes y and reads nothing. Each thread stores four floats at once.
__global__ void write_all(float* y, float value, size_t n) {
  const size_t first = ((size_t)blockIdx.x * blockDim.x + threadIdx.x) * 4;
  if (first + 4 <= n) {
    *(float4*)(y + first) = make_float4(value, value, value, value);
  } else {
    for (size_t i = first; i < n; i++) y[i] = value;
  }
}
