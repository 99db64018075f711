// Shuffles, votes and __syncwarp: a lane waits until every lane of its mask has come.
#pragma once

#include "fibers.h"
#include "tensor_core.h"

constexpr uint64_t UNDEFINED = 0x7FF17E007FA07E00;  // NaN as a double, a float and a half

struct Warp {
  Thread* lanes;
  int size;

  template <class Test>
  unsigned where(Test test) const {
    unsigned mask = 0;
    for (int lane = 0; lane < size; lane++) mask |= unsigned(test(lanes[lane])) << lane;
    return mask;
  }
  template <class Action>
  void each(unsigned mask, Action action) const {
    for (; mask; mask &= mask - 1) action(lanes[__builtin_ctz(mask)]);
  }
};

EXPORTED unsigned long long gpulab_warp(int operation, unsigned mask, unsigned long long value,
                                        int operand, int width) {
  Thread& t = *thread;
  t.site = known_site(CALLER);
  if (operation != gpulab_activemask && !(mask >> t.number % WARP & 1)) {
    Entry("not-in-mask").here(t.site).number("mask", mask).number("lane", t.number % WARP);
    finish();
  }
  t.operation = operation, t.mask = mask, t.value = value, t.operand = operand, t.width = width;
  suspend(in_warp_call);
  return t.result;
}

int source_lane(const Thread& t) {
  const int lane = t.number % WARP, operand = t.operand & (WARP - 1);
  const int within = (t.width - 1) & (WARP - 1), first = lane & ~within, last = first | within;
  if (t.operation == gpulab_shfl) return first | (operand & within);
  if (t.operation == gpulab_shfl_up) return lane - operand >= first ? lane - operand : lane;
  const int source = t.operation == gpulab_shfl_down ? lane + operand : lane ^ operand;
  return source <= last ? source : lane;
}

long long combine(int operation, long long a, long long b) {
  switch (operation) {
    case gpulab_reduce_add:
      return a + b;
    case gpulab_reduce_min:
      return std::min(a, b);
    case gpulab_reduce_max:
      return std::max(a, b);
    case gpulab_reduce_and:
      return a & b;
    case gpulab_reduce_or:
      return a | b;
    default:
      return a ^ b;
  }
}

uint64_t result_for(const Thread& t, Warp warp, unsigned group) {
  static uint32_t noted_site;
  switch (t.operation) {
    case gpulab_shfl ... gpulab_shfl_xor:
      if (group >> source_lane(t) & 1) return warp.lanes[source_lane(t)].value;
      // No fault in itself: most such values are never used.
      if (noted_site != t.site) Entry("absent-lane").number("site", noted_site = t.site);
      return UNDEFINED;
    case gpulab_ballot:
      return group & warp.where([](const Thread& other) { return other.value != 0; });
    case gpulab_match_any:
      return group & warp.where([&](const Thread& other) { return other.value == t.value; });
    case gpulab_reduce_add ... gpulab_reduce_xor: {
      long long total = t.value;
      warp.each(group & ~(1u << t.number % WARP),
                [&](const Thread& other) { total = combine(t.operation, total, other.value); });
      return total;
    }
    default:
      return group;
  }
}

// Of all the warp's calls, only __syncwarp orders memory. The lanes pool what each has joined.
void join(Warp warp, unsigned group) {
  uint32_t pooled[WARP] = {};
  now++;
  warp.each(group, [&](const Thread& t) {
    for (int lane = 0; lane < WARP; lane++) pooled[lane] = std::max(pooled[lane], t.joined[lane]);
    pooled[t.number % WARP] = now;
  });
  warp.each(group, [&](Thread& t) { memcpy(t.joined, pooled, sizeof pooled); });
}

unsigned with_same_call(Warp warp, const Thread& t) {
  const bool by_place = t.operation == gpulab_activemask;
  return warp.where([&](const Thread& other) {
    return other.state == in_warp_call && other.operation == t.operation &&
           (by_place ? other.site == t.site : other.mask == t.mask);
  });
}

// The lanes that `t` still waits for.
unsigned absent(Warp warp, const Thread& t) {
  if (t.operation == gpulab_activemask) return 0;
  return t.mask & warp.where([](const Thread& other) { return other.state != done; }) &
         ~with_same_call(warp, t);
}

// A tensor core takes all 32 lanes, and takes them at one instruction.
void multiply(Warp warp, Thread& t) {
  const unsigned together = warp.where(
      [&](const Thread& other) { return other.state == in_warp_call && other.site == t.site; });
  if (~together) {
    thread = &t;
    Entry("partial-mma").here(t.site).number("lanes", __builtin_popcount(together));
    finish();
  }
  gpulab_fragments* lanes[WARP];
  for (int lane = 0; lane < WARP; lane++) lanes[lane] = (gpulab_fragments*)warp.lanes[lane].value;
  multiply_fragments(lanes);
}

// Completes the calls that every lane has reached. Returns whether there were any.
bool complete_calls(Warp warp) {
  bool any = false;
  for (Thread* t = warp.lanes; t < warp.lanes + warp.size; t++) {
    if (t->state != in_warp_call || absent(warp, *t)) continue;
    const unsigned group = with_same_call(warp, *t);
    if (t->operation == gpulab_mma) multiply(warp, *t);
    warp.each(group, [&](Thread& lane) { lane.result = result_for(lane, warp, group); });
    warp.each(group, [](Thread& lane) { lane.state = ready; });
    if (t->operation == gpulab_syncwarp && mode != plain) join(warp, group);
    any = true;
  }
  return any;
}

void report_stuck(Warp warp) {
  for (thread = warp.lanes; thread < warp.lanes + warp.size; thread++) {
    if (thread->state != in_warp_call) continue;
    const Thread& other = warp.lanes[__builtin_ctz(absent(warp, *thread))];
    Entry("warp-stuck")
        .here(thread->site)
        .number("mask", thread->mask)
        .number("other_site", other.site)
        .index("other_thread", other.index);
    finish();
  }
  thread = warp.lanes;
}
