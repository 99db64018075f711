// The emulator's process. It reads a plan as a script (see script.py), and reports what it finds.
// The parts are headers of one translation unit, so that the hooks inline all that they call.

#include "blocks.h"
#include "hooks.h"

std::vector<Array*> buffers;
int memory_file;

long long read_number() {
  long long value;
  if (scanf("%lld", &value) != 1) give_up("its script is cut short");
  return value;
}

Index read_index() {
  const unsigned x = read_number(), y = read_number(), z = read_number();
  return {x, y, z};
}

size_t read_bytes(char* to) {
  const size_t length = read_number();
  for (size_t i = 0; i < length; i++) to[i] = read_number();
  return length;
}

struct Place {
  Array& array;
  size_t offset;

  char* pointer() const { return (char*)array.begin + offset; }
};

Place read_place() {
  Array& array = *buffers[read_number()];
  return {array, (size_t)read_number()};
}

// The gap is as wide as a wrapped int can reach, where there is that much address space.
void map_buffer() {
  const size_t start = read_number(), guard = read_number(), size = read_number();
  const size_t element = read_number(), length = size + 2 * guard;
  const Role role = (Role)read_number();
  size_t gap = buffers.size() < 64 ? size_t(1) << 35 : LARGEST_PAGE;
  char* space;
  while (!(space = reserve(length + 2 * gap, PROT_NONE)) && gap > LARGEST_PAGE) gap /= 4;
  const int how = memory_file < 0 ? MAP_PRIVATE | MAP_ANON | MAP_NORESERVE : MAP_SHARED;
  if (!space || mmap(space + gap, length, PROT_READ | PROT_WRITE, MAP_FIXED | how, memory_file,
                     start) == MAP_FAILED)
    give_up("there is no address space for the arrays");
  const uintptr_t begin = (uintptr_t)space + gap + guard;
  const int id = buffers.size();
  buffers.push_back(
      &add_array(new Array{begin, size, gpulab_global, role, -1, id, element, guard}));
}

void load_module() {
  char path[4096];
  path[read_bytes(path)] = 0;
  module = &modules.emplace_back();
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) give_up(dlerror());
  module->kernels = (void (**)(char**))dlsym(library, "gpulab_kernels");
  module->constants = (void**)dlsym(library, "gpulab_constants");
  struct Row {
    uintptr_t address, line;
  };
  const Row* rows = (Row*)dlsym(library, "gpulab_sites");
  module->lowest = UINTPTR_MAX;
  for (const Row* row = rows; row && row->address; row++)
    module->lowest = std::min(module->lowest, row->address);
  for (const Row* row = rows; row && row->address; row++) {
    const size_t offset = row->address - module->lowest;
    module->site_at.resize(std::max(module->site_at.size(), offset + 1));
    module->site_at[offset] = sites.size();
    sites.emplace_back().line = row->line;
  }
  times_seen.resize(sites.size());
}

void launch() {
  static char* table[MOST_ARGUMENTS];
  module = &modules[read_number()];
  site_table = (uintptr_t)module->site_at.data() - module->lowest * sizeof(uint32_t);
  kernel = module->kernels[read_number()];
  gridDim = read_index();
  blockDim = read_index();
  if (size_t bytes = read_number(); bytes != dynamic_shared.size) {
    dynamic_shared.size = bytes;
    forget_shortcuts();
  }
  char* next = argument_values;
  for (int i = 0, count = read_number(); i < count; i++) {
    table[i] = next;
    size_t length = sizeof(char*);
    if (read_number())
      *(char**)next = read_place().pointer();
    else
      length = read_bytes(next);
    next += (length + 63) / 64 * 64;
  }
  arguments = table;
  run_grid();
}

void copy() {
  const Place to = read_place(), origin = read_place();
  const size_t bytes = read_number();
  if (mode != sampling) memmove(to.pointer(), origin.pointer(), bytes);
  mark_written(to.array, to.offset, bytes, &origin.array, origin.offset);
}

void zero() {
  const Place to = read_place();
  const size_t bytes = read_number();
  if (mode != sampling) memset(to.pointer(), 0, bytes);
  mark_written(to.array, to.offset, bytes);
}

void set_constant() {
  void** constants = modules[read_number()].constants;
  void* to = constants[read_number()];
  const Place origin = read_place();
  memcpy(to, origin.pointer(), read_number());
  nearest_array((uintptr_t)to).is_unset = false;
}

int main() {
  mode = (Mode)read_number();
  memory_file = read_number();
  block_limit = read_number() / 1e3;
  run_limit = read_number() / 1e3;
  add_dynamic_shared();
  start_watchdog();
  for (char word[16]; scanf("%15s", word) == 1;) {
    if (!strcmp(word, "buffer")) map_buffer();
    if (!strcmp(word, "module")) load_module();
    if (!strcmp(word, "step")) step = read_number();
    if (!strcmp(word, "launch")) launch();
    if (!strcmp(word, "copy")) copy();
    if (!strcmp(word, "zero")) zero();
    if (!strcmp(word, "constant")) set_constant();
  }
  finish();
}
