// Running a grid: block after block and, between barriers, warp after warp.
#pragma once

#include "memory.h"
#include "warps.h"
#include "watchdog.h"

void (*kernel)(char**);
char** arguments;

void run_thread() {
  kernel(arguments);
  for (int i = 0; i < 4; i++) thread->recent[i] = recent_blocks[(blocks_begun - 1 - i) % 4];
  suspend(done);
}

EXPORTED int gpulab_barrier(int predicate) {
  thread->site = known_site(CALLER);
  thread->value = predicate != 0;
  suspend(at_barrier);
  return thread->result;
}

// Until each lane has exited or waits for the block.
void run_warp(Warp warp) {
  bool calls;
  do {
    calls = false;
    for (Thread* t = warp.lanes; t < warp.lanes + warp.size; t++) {
      if (t->state == fresh) prepare_fiber(*t, run_thread);
      if (t->state == fresh || t->state == ready) resume(*t);
      calls |= t->state == in_warp_call;
    }
    if (mode == counting) replay_trails(warp.lanes->number / WARP);
  } while (calls && complete_calls(warp));
  if (calls) report_stuck(warp);
}

RARELY void report_divergent(Thread* end, const Thread& other) {
  const auto waits_here = [](const Thread& t) {
    return t.state == at_barrier && t.site == thread->site;
  };
  Entry("divergent")
      .here(thread->site)
      .number("waiting", std::count_if(threads, end, waits_here))
      .number("other_site", other.state == done ? 0 : other.site)
      .index("other_thread", other.index)
      .list("recent", 4, [&](int i) { return known_site(other.recent[i]); });
  finish();
}

// Returns whether any thread was waiting.
bool release_barrier(Thread* end) {
  Thread* first = std::find_if(threads, end, [](const Thread& t) { return t.state == at_barrier; });
  if (first == end) return false;
  thread = first;
  int votes = 0;
  for (const Thread* t = threads; t < end; t++) {
    if (mode != plain && (t->state == done || t->site != first->site)) report_divergent(end, *t);
    votes += t->state == at_barrier && t->value;
  }
  for (Thread* t = threads; t < end; t++)
    if (t->state == at_barrier) t->state = ready, t->result = votes;
  epoch_start = ++now;
  return true;
}

void run_block(int size) {
  block_starts.push_back(block_start = epoch_start = ++now);
  for (int i = 0; i < size; i++) threads[i].state = fresh;
  do {
    for (int first = 0; first < size; first += WARP)
      run_warp({threads + first, std::min(WARP, size - first)});
  } while (release_barrier(threads + size));
}

void run_grid() {
  const int size = blockDim.volume();
  for (int i = 0; i < size; i++)
    threads[i].number = i, threads[i].depth = 0, threads[i].index = blockDim.position(i);
  launch_start = ++now;
  block_starts.clear();
  static_shared_bytes = 0;
  const uint64_t blocks = gridDim.volume();
  running = true;
  for (uint64_t i = 0; i < blocks; i += mode == sampling && blocks > 1 ? blocks - 1 : 1) {
    blockIdx = gridDim.position(i);
    run_block(size);
  }
  running = false;
  if (static_shared_bytes) Entry("static-shared").number("bytes", static_shared_bytes);
  if (!reported.empty()) finish();  // what later steps found would follow from this
  if (mode == counting) report_counts();
}
