// For a layer that is bound by arithmetic. One block per image, one warp per four maps, one lane
// per output row. A thread keeps its whole row of all four maps in registers:
//
//   x, row h + p   [ W inputs ]         y, row h of map 0  [ W_out sums ]
//                        times     ->   y, row h of map 1  [ W_out sums ]
//   k, row p       [ K x 4 weights ]    y, row h of map 2  [ W_out sums ]
//                                       y, row h of map 3  [ W_out sums ]
//
// So W + K loads from shared memory feed 4 * K * W_out multiply-adds. The input passes through
// shared memory a channel at a time, and the next channel is fetched while this one is used.
#ifndef C  // layer 2, so that this cell compiles by itself
#define C 12
#define M 24
#define H 33
#define W 33
#define K 5
#endif

constexpr int H_out = H - K + 1, W_out = W - K + 1;
constexpr int MAPS = 4, WARPS = M / MAPS, THREADS = 32 * WARPS;

// One channel of the image and of every filter.
struct Channel {
  float inputs[H * W];
  alignas(16) float weights[K * K][M];  // maps last, so that one load gets a warp's four
};

// A thread's share of a channel, on its way from global to shared memory.
struct Share {
  float inputs[(H * W + THREADS - 1) / THREADS];
  float weights[(M * K * K + THREADS - 1) / THREADS];
};

__device__ void fetch(Share& share, const float* image, const float* k, int c) {
#pragma unroll
  for (int j = 0; j * THREADS < H * W; j++) {
    const int i = j * THREADS + threadIdx.x;
    if (i < H * W) share.inputs[j] = image[c * H * W + i];
  }
#pragma unroll
  for (int j = 0; j * THREADS < M * K * K; j++) {
    const int i = j * THREADS + threadIdx.x;
    if (i < M * K * K) share.weights[j] = k[(i / (K * K) * C + c) * K * K + i % (K * K)];
  }
}

__device__ void deposit(Channel& channel, const Share& share) {
#pragma unroll
  for (int j = 0; j * THREADS < H * W; j++) {
    const int i = j * THREADS + threadIdx.x;
    if (i < H * W) channel.inputs[i] = share.inputs[j];
  }
#pragma unroll
  for (int j = 0; j * THREADS < M * K * K; j++) {
    const int i = j * THREADS + threadIdx.x;
    if (i < M * K * K) channel.weights[i % (K * K)][i / (K * K)] = share.weights[j];
  }
}

// Adds one channel to row h of the maps from `first` on.
__device__ void accumulate(float (&sums)[MAPS][W_out], const Channel& channel, int first, int h) {
  // BEGIN SOLUTION
#pragma unroll 1  // one pass fits the instruction cache; all K would not
  for (int p = 0; p < K; p++) {
    float4 weights[K];
#pragma unroll
    for (int q = 0; q < K; q++) weights[q] = *(const float4*)&channel.weights[p * K + q][first];

#pragma unroll
    for (int j = 0; j < W; j++) {
      const float input = channel.inputs[(h + p) * W + j];  // an odd W gives each lane its own bank
#pragma unroll
      for (int q = 0; q < K; q++) {
        const int w = j - q;
        if (w < 0 || w >= W_out) continue;  // decided when compiling
        sums[0][w] += input * weights[q].x;
        sums[1][w] += input * weights[q].y;
        sums[2][w] += input * weights[q].z;
        sums[3][w] += input * weights[q].w;
      }
    }
  }
  // END SOLUTION
}

// Lanes hold rows, so storing from registers would scatter. The warp lays the map out in shared
// memory first, and then neighbours write neighbours.
__device__ void store(float* map, const float (&row)[W_out], float* staged, int lane) {
  // BEGIN SOLUTION
  if (lane < H_out)
#pragma unroll
    for (int w = 0; w < W_out; w++) staged[lane * W_out + w] = row[w];
  __syncwarp();  // the map is complete
#pragma unroll
  for (int i = 0; i < H_out * W_out; i += 32)
    if (i + lane < H_out * W_out) map[i + lane] = staged[i + lane];
  __syncwarp();  // everyone has finished reading it
  // END SOLUTION
}

__global__ void __launch_bounds__(THREADS, 2)
    conv_rows(float* __restrict__ y, const float* __restrict__ x, const float* __restrict__ k) {
  __shared__ Channel channels[2];
  __shared__ float staged[WARPS][H_out * W_out];
  const size_t b = blockIdx.x;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int h = min(lane, H_out - 1);  // spare lanes repeat the last row
  const float* image = x + b * C * H * W;

  float sums[MAPS][W_out] = {};
  Share next;
  fetch(next, image, k, 0);
#pragma unroll 1
  for (int c = 0; c < C; c++) {
    deposit(channels[c % 2], next);
    __syncthreads();  // this channel is complete, and nobody is still reading the other one
    if (c + 1 < C) fetch(next, image, k, c + 1);
    accumulate(sums, channels[c % 2], warp * MAPS, h);
  }

#pragma unroll
  for (int m = 0; m < MAPS; m++)
    store(y + (b * M + warp * MAPS + m) * H_out * W_out, sums[m], staged[warp], lane);
}
