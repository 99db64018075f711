// Which array an access belongs to, and whether it stays inside.
#pragma once

#include <dlfcn.h>

#include "counting.h"
#include "races.h"

#pragma GCC visibility push(default)
extern "C" {
alignas(256) char gpulab_dynamic_shared[3 * gpulab_static_gap];
}
#pragma GCC visibility pop

Array dynamic_shared;
size_t static_shared_bytes;  // declared during this launch

Array& add_array(Array* array) {
  const bool written = array->role != input && array->space != gpulab_constant;
  if (written && (mode == checking || mode == counting)) array->cells = new_cells(*array, 2);
  arrays.push_back(array);
  return *array;
}

void add_dynamic_shared() {
  const uintptr_t begin = (uintptr_t)gpulab_dynamic_shared + gpulab_static_gap;
  dynamic_shared = {begin, 0, gpulab_dynamic, variable, -1, 0, 1, gpulab_static_gap};
  add_array(&dynamic_shared);
}

EXPORTED int gpulab_declare(int space, int id, const char* type, void* begin, unsigned long size,
                            unsigned long element, const void* initial) {
  const int owner = module - modules.data();
  Array array = {(uintptr_t)begin,  size, space, variable, owner, id, element,
                 gpulab_static_gap, type};
  if (space == gpulab_local) {
    memcpy(begin, initial, size);
    array.gap = gpulab_local_gap(size);
    thread->locals.push_back(array);
  } else if (space == gpulab_dynamic) {
    dynamic_shared.module = owner, dynamic_shared.id = id, dynamic_shared.element = element;
  } else if (std::none_of(arrays.rbegin(), arrays.rend(),
                          [&](const Array* known) { return known->begin == array.begin; })) {
    if (initial) memcpy(begin, initial, size);
    Array& added = add_array(new Array(array));
    if (initial) mark_written(added, 0, size);
    added.is_unset = space == gpulab_constant &&
                     std::all_of((char*)begin, (char*)begin + size, [](char c) { return !c; });
    if (space == gpulab_shared) static_shared_bytes += size;
  }
  return 0;
}

EXPORTED void gpulab_forget_local() {
  thread->locals.pop_back();
}

Array& nearest_array(uintptr_t address) {
  return **std::min_element(arrays.begin(), arrays.end(), [&](const Array* a, const Array* b) {
    return a->distance(address) < b->distance(address);
  });
}

// A hook cannot cancel its access, so the run goes on only if that lands in a gap.
RARELY void report_stray(const Touch& touch) {
  const bool harmless =
      touch.array.borders(touch.address) && touch.array.borders(touch.address + touch.bytes - 1);
  if (is_new("out-of-bounds", touch.site)) touch.describe(Entry("out-of-bounds"));
  if (!harmless) finish();
}

// A literal, a table or a variable of the module's own; or what the runtime hands it.
bool is_unexamined(uintptr_t address) {
  for (const Index* given : {&threadIdx, &blockIdx, &blockDim, &gridDim})
    if (address - (uintptr_t)given < sizeof(Index)) return true;
  Dl_info image, own;
  return address - (uintptr_t)argument_values < sizeof argument_values ||
         (dladdr((void*)address, &image) && dladdr(module->kernels, &own) &&
          image.dli_fbase == own.dli_fbase);
}

// The array that holds this access, or null after reporting that none does.
RARELY Array* locate(uintptr_t address, size_t bytes, Operation operation, uint32_t site) {
  constexpr uintptr_t NULL_PAGES = 1 << 24, PAGE = 4096;
  Array *nearest = &nearest_array(address), *&usual = sites[site].array;
  if (nearest->holds(address, bytes)) {
    // No fault in itself, but a likely cause if the output is wrong.
    if (nearest->is_unset) Entry("unset-constant").number("site", site).array(*nearest);
    return usual = nearest;
  }
  if (!nearest->borders(address)) {
    if (usual->space < 0 && is_unexamined(address)) {
      Array* own = usual != &no_array ? usual : new Array;
      own->begin = address / PAGE * PAGE, own->size = 2 * PAGE;
      return usual = own;
    }
    if (address < NULL_PAGES) {
      Entry("null-pointer").here(site).number("operation", operation);
      finish();
    }
    if (usual->space >= 0) nearest = usual;
  }
  report_stray({*nearest, address, bytes, operation, site});
  return nullptr;
}

inline void examine_local(uintptr_t address, size_t bytes, Operation operation, uintptr_t caller) {
  for (Array& local : thread->locals) {
    if (!local.borders(address)) continue;
    if (!local.holds(address, bytes))
      report_stray({local, address, bytes, operation, site_of(caller)});
    return;
  }
}

RARELY void report_read_only(const Touch& touch) {
  if (is_new("read-only", touch.site)) touch.describe(Entry("read-only"));
}

void offer_shortcut(Site& site, const Array& array) {
  const bool simple = !array.cells || (array.is_shared() && array.shift == 2);
  site.quick_size = simple && mode == checking && array.size < UINT32_MAX ? array.size & ~3 : 0;
  site.quick_begin = array.begin;
  site.quick_cells = array.cells;
}

template <Operation operation>
__attribute__((noinline)) void examine(const volatile void* pointer, size_t bytes,
                                       uintptr_t caller) {
  const uintptr_t address = (uintptr_t)pointer;
  if (address - (uintptr_t)thread->stack < STACK)
    return examine_local(address, bytes, operation, caller);
  if (!running) return;
  const uint32_t site = site_of(caller);
  Array* array = sites[site].array;
  if (!array->holds(address, bytes) && !(array = locate(address, bytes, operation, site))) return;
  if (operation == load) offer_shortcut(sites[site], *array);
  if (array->space < 0) return;

  if (mode == counting) leave_trail(site, array, address - array->begin, bytes, operation);
  if (!array->cells) {
    if (operation != load && mode != sampling)
      report_read_only({*array, address, bytes, operation, site});
  } else if (array->is_shared()) {
    remember<operation, true>(*array, address, bytes, site);
  } else {
    if (operation != load && array->role == output) sites[site].stores_output = true;
    remember<operation, false>(*array, address, bytes, site);
  }
}

// Nearly every access is a float's load: from an input, or from shared memory after a barrier.
inline void examine_word_load(const void* pointer, uintptr_t caller) {
  if (!running) return;
  const uint32_t number = site_of(caller);
  const Site& site = sites[number];
  const size_t offset = (uintptr_t)pointer - site.quick_begin;
  if (offset < site.quick_size && offset % 4 == 0) {
    if (!site.quick_cells) return;
    Cell& cell = site.quick_cells[offset / 4];
    const uint32_t written = std::max(cell.write.time, cell.atomics[0].time);
    if (written < epoch_start && written >= block_start && site.in_warp.since == now)
      return keep<true>(cell.reads, {now, number, (uint32_t)thread->number});
  }
  examine<load>(pointer, 4, caller);
}

RARELY void report_misaligned(const volatile void* pointer, size_t alignment, uintptr_t caller) {
  if (!running) return;
  const uintptr_t address = (uintptr_t)pointer;
  Array* array = &nearest_array(address);
  for (Array& local : thread->locals)
    if (local.borders(address)) array = &local;
  if (!array->borders(address)) array = &no_array;
  Touch{*array, address, alignment, load, site_of(caller)}.describe(Entry("misaligned"));
  finish();  // as a GPU does
}

// A structure moves in pieces as wide as its alignment allows.
template <Operation operation>
void examine_pieces(const void* pointer, size_t bytes, size_t alignment, uintptr_t caller) {
  if ((uintptr_t)pointer % alignment) report_misaligned(pointer, alignment, caller);
  if ((uintptr_t)pointer - (uintptr_t)thread->stack < STACK)
    return examine_local((uintptr_t)pointer, bytes, operation, caller);
  size_t width = std::min<size_t>(alignment, 16);
  while (bytes % width) width /= 2;
  for (size_t i = 0; i < bytes; i += width)
    examine<operation>((const char*)pointer + i, width, caller);
}
