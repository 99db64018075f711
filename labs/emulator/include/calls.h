// What emulated code asks of the runtime. Both sides include this file.
#pragma once

enum gpulab_warp_operation {
  gpulab_syncwarp,
  gpulab_shfl,  // operand: the source lane
  gpulab_shfl_up,
  gpulab_shfl_down,
  gpulab_shfl_xor,
  gpulab_ballot,     // the lanes whose value is not zero
  gpulab_match_any,  // the lanes whose value equals this lane's
  gpulab_activemask,
  gpulab_reduce_add,  // the reductions take and give a long long
  gpulab_reduce_min,
  gpulab_reduce_max,
  gpulab_reduce_and,
  gpulab_reduce_or,
  gpulab_reduce_xor,
  gpulab_mma,  // value: the address of this lane's gpulab_fragments
};

// A lane's share of a tensor core's product. Each word of a and b is two halves.
struct gpulab_fragments {
  float d[4];
  unsigned a[4], b[2];
};

enum gpulab_space { gpulab_global, gpulab_shared, gpulab_dynamic, gpulab_constant, gpulab_local };

// Unused bytes on each side of an array, so that a stray address names the array that it left.
constexpr unsigned long gpulab_static_gap = 1 << 20;
constexpr unsigned long gpulab_local_gap(unsigned long size) {
  return size / 16 * 16 + 2048;
}

#pragma GCC visibility push(default)
extern "C" {
// Waits for the block. Returns how many of its threads passed a predicate that is not zero.
int gpulab_barrier(int predicate);
// Waits for the lanes of `mask` that have not exited.
unsigned long long gpulab_warp(int operation, unsigned mask, unsigned long long value, int operand,
                               int width);
// One thread runs at a time, so an atomic is this checked load and then this unchecked store.
unsigned long long gpulab_atomic_load(const volatile void* address, int size);
void gpulab_atomic_store(volatile void* address, int size, unsigned long long bits);
int gpulab_printf(const char* format, ...);
[[noreturn]] void gpulab_trap(const char* failed_assertion);  // null for __trap()

// Tell the runtime of an array. `initial` is null for one that starts undefined.
int gpulab_declare(int space, int declaration, const char* type, void* begin, unsigned long size,
                   unsigned long element, const void* initial);
void gpulab_forget_local();
void gpulab_here();                   // only marks a line; assembly.py takes the call out
extern char gpulab_dynamic_shared[];  // begins with a gap
}
#pragma GCC visibility pop
