// Each CUDA thread is a fiber: a stack of its own, and a switch that saves what a call must keep.
// swapcontext would make a system call at every barrier of every thread.
#pragma once

#include <sys/mman.h>

#include "report.h"

extern "C" void switch_stacks(void** save, void* resume) asm("gpulab_switch_stacks");

#if defined(__x86_64__)
constexpr int FRAME_WORDS = 8, RETURN_WORD = 6;
asm(R"(
.text
.p2align 4
.globl gpulab_switch_stacks
gpulab_switch_stacks:
  pushq %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rsp, (%rdi)
  movq %rsi, %rsp
  popq %r15
  popq %r14
  popq %r13
  popq %r12
  popq %rbx
  popq %rbp
  ret
)");
#elif defined(__aarch64__)
constexpr int FRAME_WORDS = 20, RETURN_WORD = 11;
asm(R"(
.text
.p2align 4
.globl gpulab_switch_stacks
gpulab_switch_stacks:
  sub sp, sp, #160
  stp x19, x20, [sp]
  stp x21, x22, [sp, #16]
  stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]
  stp x27, x28, [sp, #64]
  stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp]
  ldp x21, x22, [sp, #16]
  ldp x23, x24, [sp, #32]
  ldp x25, x26, [sp, #48]
  ldp x27, x28, [sp, #64]
  ldp x29, x30, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  add sp, sp, #160
  ret
)");
#else
#error The emulator runs on x86-64 and arm64.
#endif

// A GPU gives a thread up to 512 KiB, and a local array takes four times its size here.
constexpr size_t STACK = 4 << 20, LARGEST_PAGE = 64 << 10;

// Address space. It costs memory only where it is touched.
char* reserve(size_t bytes, int protection) {
  void* pages = mmap(nullptr, bytes, protection, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : (char*)pages;
}

void* scheduler_stack_pointer;
std::vector<char*> spare_stacks;

char* take_stack() {
  if (!spare_stacks.empty()) {
    char* stack = spare_stacks.back();
    spare_stacks.pop_back();
    return stack;
  }
  char* stack = reserve(STACK, PROT_READ | PROT_WRITE);
  if (!stack) give_up("there is no address space for the threads' stacks");
#ifdef MADV_NOHUGEPAGE
  madvise(stack, STACK, MADV_NOHUGEPAGE);
#endif
  mprotect(stack, LARGEST_PAGE, PROT_NONE);
  return stack;
}

void prepare_fiber(Thread& t, void (*entry)()) {
  t.stack = take_stack();
  // Stacks start at different offsets, or their busy ends would all share a few cache sets.
  const size_t skew = (uintptr_t)t.stack / STACK % 256 * 448;
  void** frame = (void**)(t.stack + STACK - skew) - FRAME_WORDS;
  memset(frame, 0, FRAME_WORDS * sizeof(void*));
  frame[RETURN_WORD] = (void*)entry;
  t.stack_pointer = frame;
}

void resume(Thread& t) {
  thread = &t;
  threadIdx = t.index;
  switch_stacks(&scheduler_stack_pointer, t.stack_pointer);
  if (t.state == done) spare_stacks.push_back(t.stack);
}

void suspend(State state) {
  thread->state = state;
  switch_stacks(&thread->stack_pointer, scheduler_stack_pointer);
}
