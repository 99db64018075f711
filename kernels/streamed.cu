// The two dense layers. The first is a matrix product with few outputs and very long sums, so the
// sums are cut into slices, to give every SM a block. The second kernel adds the slices up.
//
//   features (B x L)  *  w1 (UNITS x L), transposed  ->  slices (grid y x B x UNITS)  ->  labels
#ifndef UNITS
#define UNITS 160
#define CLASSES 10
#endif

// A block is 16 x 16 threads, and a thread sums ROWS images for every sixteenth unit.
constexpr int ROWS = 8, COLUMNS = (UNITS + 15) / 16, IMAGES = 16 * ROWS;
constexpr int QUADS = 8;  // float4s of each row in a tile

// Copies QUADS quads of each row, from quad `first` on. What is past an edge becomes zero.
template <int HEIGHT>
__device__ void load_tile(float4 (&tile)[HEIGHT][QUADS + 1], const float4* matrix, int rows,
                          int quads, int first) {
#pragma unroll
  for (int start = 0; start < HEIGHT; start += 256 / QUADS) {
    const int thread = threadIdx.y * 16 + threadIdx.x;
    const int row = start + thread / QUADS, quad = thread % QUADS;
    float4 value = make_float4(0.0f, 0.0f, 0.0f, 0.0f);
    if (row < rows && first + quad < quads) value = matrix[(size_t)row * quads + first + quad];
    if (row < HEIGHT) tile[row][quad] = value;
  }
}

__global__ void __launch_bounds__(256, 2)
    dense_slices(float* slices, const float4* features, const float4* w1, int B, int quads) {
  // One quad of padding gives eight neighbouring rows different banks.
  __shared__ float4 inputs[IMAGES][QUADS + 1], weights[16 * COLUMNS][QUADS + 1];
  const int first_image = blockIdx.x * IMAGES, mine = threadIdx.y * ROWS;
  const int images = B - first_image;

  float sums[ROWS][COLUMNS] = {};
  for (int first = blockIdx.y * QUADS; first < quads; first += gridDim.y * QUADS) {
    load_tile(inputs, features + (size_t)first_image * quads, images, quads, first);
    load_tile(weights, w1, UNITS, quads, first);
    __syncthreads();  // both tiles are complete
#pragma unroll 1
    for (int quad = 0; quad < (mine < images ? QUADS : 0); quad++) {
      float4 a[ROWS];
#pragma unroll
      for (int i = 0; i < ROWS; i++) a[i] = inputs[mine + i][quad];
#pragma unroll
      for (int j = 0; j < COLUMNS; j++) {
        const float4 b = weights[16 * j + threadIdx.x][quad];
#pragma unroll
        for (int i = 0; i < ROWS; i++)
          sums[i][j] = sums[i][j] + a[i].x * b.x + a[i].y * b.y + a[i].z * b.z + a[i].w * b.w;
      }
    }
    __syncthreads();  // everyone has finished reading them
  }

  float* slice = slices + ((size_t)blockIdx.y * B + first_image + mine) * UNITS;
#pragma unroll
  for (int i = 0; i < ROWS; i++)
#pragma unroll
    for (int j = 0; j < COLUMNS; j++) {
      const int unit = 16 * j + threadIdx.x;
      if (mine + i < images && unit < UNITS) slice[i * UNITS + unit] = sums[i][j];
    }
}

// One block per image, one thread per unit.
__global__ void classify(int* labels, const float* slices, int count, const float* b1,
                         const float* w2, const float* b2) {
  __shared__ float hidden[UNITS], scores[CLASSES];
  const int B = gridDim.x, b = blockIdx.x, unit = threadIdx.x;

  float sum = b1[unit];
  for (int s = 0; s < count; s++) sum += slices[((size_t)s * B + b) * UNITS + unit];
  hidden[unit] = tanhf(sum);
  __syncthreads();  // the hidden layer is complete

  for (int label = unit; label < CLASSES; label += UNITS) {
    float score = b2[label];
    for (int i = 0; i < UNITS; i++) score += hidden[i] * w2[label * UNITS + i];
    scores[label] = score;
  }
  __syncthreads();  // so are the scores

  if (unit > 0) return;
  int best = 0;
  for (int label = 1; label < CLASSES; label++)
    if (scores[label] > scores[best]) best = label;
  labels[b] = best;
}
