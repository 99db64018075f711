// The checker's own kernels: they fill and inspect arrays that are too large to copy to the host.
// All are grid-stride loops over 32-bit words.

typedef unsigned long long Count;

#define EACH(i, n) \
  for (Count i = (Count)blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)

// The SplitMix64 finaliser: every bit of the result depends on every bit of z.
__device__ Count mix(Count z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
  z = (z ^ z >> 27) * 0x94d049bb133111ebull;
  return z ^ z >> 31;
}

__global__ void fill(unsigned* words, Count n, Count word) {
  EACH(i, n) words[i] = word;
}

__device__ Count draw(Count seed, Count i) {
  return mix(seed + i * 0x9e3779b97f4a7c15ull);
}

__global__ void randomise_float32(float* values, Count n, Count seed) {
  EACH(i, n) values[i] = (draw(seed, i) >> 40) * 0x1p-23f - 1.0f;
}

// Every bit of the significand is drawn, so that an operand rounded to float shows.
__global__ void randomise_float64(double* values, Count n, Count seed) {
  EACH(i, n / 2) values[i] = (draw(seed, i) >> 11) * 0x1p-52 - 1.0;
}

// result: the number of matches, the complement of the first, and the last. All start at zero.
__global__ void find(const unsigned* words, Count n, Count mask, Count value, Count equal,
                     Count* result) {
  Count total = 0, first = 0, last = 0;
  EACH(i, n) {
    if (((words[i] & mask) == value) != equal) continue;
    if (total++ == 0) first = i;
    last = i;
  }
  if (total == 0) return;
  atomicAdd(result, total);
  atomicMax(result + 1, ~first);
  atomicMax(result + 2, last);
}

__global__ void checksum(const unsigned* words, Count n, Count* result) {
  Count sum = 0;
  EACH(i, n) sum += mix(i << 32 ^ i >> 32 ^ words[i]);
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(0xffffffff, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}

// A fixed amount of arithmetic, whose time changes only when the GPU is shared or throttled.
__global__ void control(float* result, Count steps) {
  float value = threadIdx.x;
  for (int step = 0; step < (int)steps; step++) value = value * 0.999f + 1.0f;
  if (value < 0.0f) *result = value;  // never true, but the compiler cannot know
}
