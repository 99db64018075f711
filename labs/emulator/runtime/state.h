// What the parts of the runtime share. One CUDA thread runs at a time, so these are plain globals.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "../include/calls.h"

#define EXPORTED extern "C" __attribute__((visibility("default")))
#define CALLER ((uintptr_t)__builtin_return_address(0))
#define RARELY __attribute__((noinline, cold))

constexpr int WARP = 32, MAX_THREADS = 1024;

struct Index {
  unsigned x, y, z;

  uint64_t volume() const { return (uint64_t)x * y * z; }
  Index position(uint64_t i) const {
    return {unsigned(i % x), unsigned(i / x % y), unsigned(i / x / y)};
  }
};

#pragma GCC visibility push(default)
extern "C" {
Index threadIdx, blockIdx, blockDim, gridDim;
}
#pragma GCC visibility pop

enum Mode {
  plain,     // optimised code with no hooks
  checking,  // every access is examined
  counting,  // and every warp's requests are counted
  sampling,  // the first and the last block only, and their bounds only
};
enum Operation { load, store, atomic };
enum Role { input, output, scratch, variable };

struct Access {
  uint32_t time;
  uint32_t site : 22, thread : 10;
};

// The history of one word or, once narrower accesses are seen, of a part of one.
struct Cell {
  Access write, atomics[2], reads[2];
};

struct Array {
  uintptr_t begin = 0;
  size_t size = 0;
  int space = -1;  // a gpulab_space; -1 for the module's own data, which is not examined
  Role role = variable;
  int module = -1, id = 0;  // a declaration of that module, or else a buffer of the plan
  size_t element = 1, gap = 0;
  const char* type = "";
  Cell* cells = nullptr;
  bool is_unset = false;
  int shift = 2;  // a cell covers 1 << shift bytes

  bool holds(uintptr_t address, size_t bytes) const {
    return address - begin < size && address - begin + bytes <= size;
  }
  bool is_shared() const { return space == gpulab_shared || space == gpulab_dynamic; }
  bool borders(uintptr_t address) const { return address - (begin - gap) < size + 2 * gap; }
  size_t distance(uintptr_t address) const {
    return address < begin ? begin - address : address - std::min(address, begin + size);
  }
};

Array no_array;

// In which order sites first ran, from some time on. It tells where a barrier is missing.
struct Turn {
  uint32_t since = 0, number = 0;
};

// A place in a module's code that calls the runtime. assembly.py knows each one's line.
struct alignas(64) Site {
  // Loads from this stretch can take the short way in memory.h. With no cells, it is read-only.
  uintptr_t quick_begin = 0;
  uint32_t quick_size = 0;
  uint32_t line : 31, stores_output : 1;  // for a basic block, the line of its last jump
  Cell* quick_cells = nullptr;
  Array* array = &no_array;  // the one that it last touched
  Turn in_block, in_warp;    // since the last barrier, and since the last of any kind
  uint64_t runs = 0, lanes = 0, splits = 0;
};

struct Module {
  void (**kernels)(char**);
  void** constants;
  uintptr_t lowest = 0;
  std::vector<uint32_t> site_at;  // by return address, from `lowest`
};

enum State { fresh, ready, at_barrier, in_warp_call, done };

struct Thread {
  void* stack_pointer;
  char* stack;
  State state;
  int number, depth;  // in its block; of calls
  Index index;
  uint32_t site;        // where it waits
  uintptr_t recent[4];  // the last basic blocks that it ran before it exited
  int operation, operand, width;
  unsigned mask;
  uint64_t value, result;
  uint32_t joined[WARP];  // each lane's accesses before this time are ordered before ours
  std::vector<Array> locals;
};

Mode mode;
int step;  // of the plan
std::vector<Array*> arrays;
std::vector<Module> modules;
std::vector<Site> sites(1);  // site 0 stands for no known place
Module* module;
uintptr_t site_table;  // the module's site_at, moved so that a return address is its index
Thread threads[MAX_THREADS];
Thread* thread = threads;
bool running;
constexpr int MOST_ARGUMENTS = 4096;  // CUDA's limit on their bytes
alignas(64) char argument_values[MOST_ARGUMENTS * 64];

// Time moves on at every launch, block, barrier and __syncwarp. The host's copies are at time 1.
uint32_t now = 1, launch_start, block_start, epoch_start;
std::vector<uint32_t> block_starts;

inline uint32_t site_of(uintptr_t caller) {
  return *(const uint32_t*)(site_table + caller * sizeof(uint32_t));
}

inline uint32_t known_site(uintptr_t caller) {
  return caller - module->lowest < module->site_at.size() ? site_of(caller) : 0;
}
