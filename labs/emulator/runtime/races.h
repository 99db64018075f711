// Races and reads of unwritten memory, from each word's history.
#pragma once

#include "fibers.h"

size_t cells_bytes(const Array& array, int shift) {
  const size_t capacity = array.space == gpulab_dynamic ? gpulab_static_gap : array.size;
  return ((capacity >> shift) + 1) * sizeof(Cell);
}

Cell* new_cells(const Array& array, int shift) {
  Cell* cells = (Cell*)reserve(cells_bytes(array, shift), PROT_READ | PROT_WRITE);
  if (!cells) give_up("there is no address space for an array's history");
  return cells;
}

void forget_shortcuts() {
  for (Site& site : sites) site.quick_size = 0;
}

// Two halves in one word are different elements, so their histories must part.
RARELY void split_cells(Array& array, int shift) {
  Cell* finer = new_cells(array, shift);
  for (size_t i = 0; i << shift < array.size; i++) {
    const Cell& old = array.cells[i << shift >> array.shift];
    if (old.write.time || old.atomics[0].time || old.reads[0].time) finer[i] = old;
  }
  munmap(array.cells, cells_bytes(array, array.shift));
  array.cells = finer;
  array.shift = shift;
  forget_shortcuts();
}

inline void fit_cells(Array& array, size_t offset, size_t bytes) {
  if ((offset | bytes) & ((1 << array.shift) - 1)) split_cells(array, (offset | bytes) & 1 ? 0 : 1);
}

template <bool shared>
inline bool came_before(Access earlier) {
  if (earlier.time < epoch_start)  // a barrier orders a block, and nothing orders two blocks
    return shared || earlier.time >= block_start || earlier.time < launch_start;
  const int other = earlier.thread, me = thread->number;
  return other == me || (other / WARP == me / WARP && earlier.time < thread->joined[other % WARP]);
}

struct Touch {
  Array& array;
  uintptr_t address;
  size_t bytes;
  Operation operation;
  uint32_t site;

  Entry& describe(Entry&& entry) const {
    return entry.here(site).access(array, address, bytes, operation);
  }
};

RARELY void report_race(const Touch& touch, Access earlier, Operation did) {
  if (!is_new("race", touch.site, earlier.site)) return;
  const auto after = std::upper_bound(block_starts.begin(), block_starts.end(), earlier.time);
  const bool one_warp = earlier.thread / WARP == thread->number / WARP;
  const auto turn = one_warp ? &Site::in_warp : &Site::in_block;
  touch.describe(Entry("race"))
      .number("other_site", earlier.site)
      .number("other_operation", did)
      .index("other_thread", blockDim.position(earlier.thread))
      .index("other_block", gridDim.position(after - block_starts.begin() - 1))
      .number("one_warp", one_warp)
      .number("other_first", (sites[earlier.site].*turn).number < (sites[touch.site].*turn).number);
}

RARELY void report_unwritten(const Touch& touch) {
  if (is_new("uninitialised", touch.site)) touch.describe(Entry("uninitialised"));
}

// An access that came before this one need not be kept: this one races wherever that would.
template <bool shared>
inline void keep(Access pair[2], Access access) {
  pair[!came_before<shared>(pair[0])] = access;
}

uint32_t turns;

template <Operation operation, bool shared>
inline void remember(Array& array, uintptr_t address, size_t bytes, uint32_t site) {
  if (Site& s = sites[site]; s.in_warp.since != now) {
    s.in_warp = {now, ++turns};
    if (s.in_block.since != epoch_start) s.in_block = {epoch_start, turns};
  }
  const size_t offset = address - array.begin;
  fit_cells(array, offset, bytes);
  const Access access = {now, site, (uint32_t)thread->number};
  const size_t last = (offset + bytes - 1) >> array.shift;
  for (size_t i = offset >> array.shift; i <= last; i++) {
    Cell& cell = array.cells[i];
    const auto touch = [&] { return Touch{array, address, bytes, operation, site}; };
    const auto exclude = [&](Access earlier, Operation did) {
      if (!came_before<shared>(earlier)) report_race(touch(), earlier, did);
    };
    exclude(cell.write, store);
    if (operation != atomic) exclude(cell.atomics[0], atomic), exclude(cell.atomics[1], atomic);
    if (operation != load) exclude(cell.reads[0], load), exclude(cell.reads[1], load);
    if (operation != store &&
        std::max(cell.write.time, cell.atomics[0].time) < (shared ? block_start : 1))
      report_unwritten(touch());

    if (operation == store) cell.write = access;
    if (operation != store) keep<shared>(operation == load ? cell.reads : cell.atomics, access);
  }
}

// For the host's fills and copies. What is copied from unwritten memory stays unwritten.
void mark_written(Array& to, size_t offset, size_t bytes, const Array* origin = nullptr,
                  size_t origin_offset = 0) {
  if (!to.cells) return;
  fit_cells(to, offset, bytes);
  for (size_t i = 0; i < bytes; i += 1 << to.shift) {
    const Cell* source =
        origin && origin->cells ? &origin->cells[(origin_offset + i) >> origin->shift] : nullptr;
    Cell& cell = to.cells[(offset + i) >> to.shift] = {};
    cell.write.time = !source || source->write.time || source->atomics[0].time;
  }
}
