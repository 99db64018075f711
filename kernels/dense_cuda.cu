// A layer in two launches. The rows of w are dealt out to slices, like cards. In the first launch
// a thread sums one column over one slice; in the second a warp adds up one column's slices.
constexpr int ROWS = 8;  // loads of w that a thread has in flight

// Grid x covers the columns and grid y is the slice. partial is outputs x slices.
__global__ void sum_slices(double* partial, const double* x, const double* w, int inputs,
                           size_t outputs) {
  const size_t j = blockIdx.x * blockDim.x + threadIdx.x;
  const int slice = blockIdx.y, slices = gridDim.y;
  // BEGIN SOLUTION
  if (j >= outputs) return;
  double sum = 0.0;
#pragma unroll ROWS
  for (int i = slice; i < inputs; i += slices) sum += x[i] * w[i * outputs + j];
  partial[j * slices + slice] = sum;
  // END SOLUTION
}

// Each row of the block is a warp, and has one output.
__global__ void finish(double* y, const double* partial, size_t slices, size_t outputs) {
  const size_t j = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  // BEGIN SOLUTION
  if (j >= outputs) return;  // a whole warp leaves, so no shuffle misses a lane
  double sum = 0.0;
  for (size_t slice = lane; slice < slices; slice += 32) sum += partial[j * slices + slice];
  for (int gap = 16; gap > 0; gap /= 2) sum += __shfl_down_sync(0xffffffff, sum, gap);
  if (lane == 0) y[j] = sum > 0.0 ? sum : 0.0;
  // END SOLUTION
}
