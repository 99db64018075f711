// The calls that a compiler plants for its sanitizers. These stand in for the sanitizers' runtimes.
#pragma once

#include <cstdarg>

#include "memory.h"
#include "watchdog.h"

#define ACCESS_HOOKS(prefix, n)             \
  EXPORTED void prefix##read##n(void* p) {  \
    examine<load>(p, n, CALLER);            \
  }                                         \
  EXPORTED void prefix##write##n(void* p) { \
    examine<store>(p, n, CALLER);           \
  }
ACCESS_HOOKS(__tsan_, 1)
ACCESS_HOOKS(__tsan_, 2)
ACCESS_HOOKS(__tsan_, 8)
ACCESS_HOOKS(__tsan_, 16)
ACCESS_HOOKS(__tsan_unaligned_, 2)
ACCESS_HOOKS(__tsan_unaligned_, 4)
ACCESS_HOOKS(__tsan_unaligned_, 8)
ACCESS_HOOKS(__tsan_unaligned_, 16)

EXPORTED void __tsan_read4(void* p) {
  examine_word_load(p, CALLER);
}
EXPORTED void __tsan_write4(void* p) {
  examine<store>(p, 4, CALLER);
}

// g++ has a sized hook for whatever is aligned to its size, so these are of words at most.
inline size_t word_alignment(const void* pointer) {
  return (uintptr_t)pointer % 4 ? 1 : 4;
}
EXPORTED void __tsan_read_range(void* p, size_t bytes) {
  examine_pieces<load>(p, bytes, word_alignment(p), CALLER);
}
EXPORTED void __tsan_write_range(void* p, size_t bytes) {
  examine_pieces<store>(p, bytes, word_alignment(p), CALLER);
}
EXPORTED void* gpulab_memmove(void* to, const void* origin, size_t bytes) {
  examine_pieces<load>(origin, bytes, word_alignment(origin), CALLER);
  examine_pieces<store>(to, bytes, word_alignment(to), CALLER);
  return memmove(to, origin, bytes);
}
EXPORTED void* gpulab_memset(void* to, int value, size_t bytes) {
  examine_pieces<store>(to, bytes, word_alignment(to), CALLER);
  return memset(to, value, bytes);
}
// Clang copies every structure and vector type this way. See assembly.keep_alignments.
EXPORTED void gpulab_copy(void* to, const void* origin, size_t bytes, size_t to_alignment,
                          size_t origin_alignment) {
  examine_pieces<load>(origin, bytes, origin_alignment, CALLER);
  examine_pieces<store>(to, bytes, to_alignment, CALLER);
  memmove(to, origin, bytes);
}

EXPORTED void __tsan_init() {}
EXPORTED void __tsan_vptr_read(void*) {}
EXPORTED void __tsan_vptr_update(void*, void*) {}
EXPORTED void gpulab_excused() {}
EXPORTED void __tsan_func_entry(void*) {
  thread->depth++;
}
EXPORTED void __tsan_func_exit() {
  thread->depth--;
}

__attribute__((noinline)) void follow_block(uintptr_t caller) {
  if (!running) return;
  if (mode == counting) leave_trail(site_of(caller));
  if (watching) times_seen[site_of(caller)]++;
}

// At the start of every basic block.
EXPORTED void __sanitizer_cov_trace_pc() {
  recent_blocks[blocks_begun++ % 4] = CALLER;
  if (mode == counting || watching) follow_block(CALLER);
}

struct Location {
  const char* file;
  uint32_t line, column;
};
struct Type {
  uint16_t kind, info;
  char name[1];
};
struct BoundsCheck {
  Location location;
  const Type *array, *index;
};
struct AlignmentCheck {
  Location location;
  const Type* type;
  unsigned char log_alignment;
};

EXPORTED void __ubsan_handle_out_of_bounds(const BoundsCheck* check, uint64_t index) {
  const int unused_bits = 64 - (1 << (check->index->info >> 1));
  const bool is_signed = check->index->info & 1;
  Entry("index")
      .here(site_of(CALLER))
      .number("index", is_signed ? (int64_t)(index << unused_bits) >> unused_bits : index)
      .number("column", check->location.column)
      .text("type", check->array->name);
  finish();  // the array may be one with no gaps round it
}
EXPORTED void __ubsan_handle_type_mismatch_v1(const AlignmentCheck* check, void* pointer) {
  const size_t alignment = size_t(1) << check->log_alignment;
  if ((uintptr_t)pointer % alignment) report_misaligned(pointer, alignment, CALLER);
}
EXPORTED void __ubsan_handle_divrem_overflow(void*, uint64_t, uint64_t) {
  Entry("division").here(site_of(CALLER));
  finish();
}

EXPORTED unsigned long long gpulab_atomic_load(const volatile void* address, int size) {
  if (mode != plain) {
    if ((uintptr_t)address % size) report_misaligned(address, size, CALLER);
    examine<atomic>(address, size, CALLER);
  }
  unsigned long long bits = 0;
  memcpy(&bits, (const void*)address, size);
  return bits;
}
EXPORTED void gpulab_atomic_store(volatile void* address, int size, unsigned long long bits) {
  memcpy((void*)address, &bits, size);
}

EXPORTED int gpulab_printf(const char* format, ...) {
  static char text[4096];
  static size_t used;
  if (used + 1 >= sizeof text) return 0;
  va_list values;
  va_start(values, format);
  vsnprintf(text + used, sizeof text - used, format, values);
  va_end(values);
  fputs(text + used, stderr);
  used += strlen(text + used);
  return 0;
}

EXPORTED void gpulab_trap(const char* failed_assertion) {
  Entry("trap").here(known_site(CALLER)).text("assertion", failed_assertion ?: "");
  finish();
}
