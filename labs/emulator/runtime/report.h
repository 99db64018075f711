// The report: one JSON object a line on standard output. faults.py puts it into words.
#pragma once

#include <unistd.h>

#include "state.h"

// Written field by field, and ended when it goes out of scope.
struct Entry {
  explicit Entry(const char* kind) { printf("{\"kind\":\"%s\",\"step\":%d", kind, step); }
  ~Entry() { puts("}"); }

  Entry& number(const char* name, long long value) {
    printf(",\"%s\":%lld", name, value);
    return *this;
  }
  Entry& text(const char* name, const char* value) {
    printf(",\"%s\":\"", name);
    for (; *value; value++) printf(*value < ' ' || strchr("\"\\", *value) ? "?" : "%c", *value);
    putchar('"');
    return *this;
  }
  template <class Get>
  Entry& list(const char* name, int length, Get get) {
    printf(",\"%s\":[", name);
    for (int i = 0; i < length; i++) printf("%s%lld", i ? "," : "", (long long)get(i));
    putchar(']');
    return *this;
  }
  Entry& index(const char* name, Index i) {
    printf(",\"%s\":[%u,%u,%u]", name, i.x, i.y, i.z);
    return *this;
  }
  Entry& here(uint32_t site) {
    return number("site", site).index("thread", thread->index).index("block", blockIdx);
  }
  Entry& array(const Array& a) {
    number("space", a.space).number("module", a.module).number("id", a.id).text("type", a.type);
    return number("size", a.size).number("element", a.element);
  }
  Entry& access(const Array& a, uintptr_t address, size_t bytes, Operation operation) {
    array(a).number("offset", address - a.begin);
    return number("bytes", bytes).number("operation", operation);
  }
};

struct Reported {
  const char* kind;
  uint32_t site, other;
};
std::vector<Reported> reported;

// Whether this fault is seen for the first time. `kind` is compared by its address.
bool is_new(const char* kind, uint32_t site, uint32_t other = 0) {
  constexpr size_t MOST = 64;
  for (const Reported& r : reported)
    if (r.site == site && r.other == other && r.kind == kind) return false;
  if (reported.size() >= MOST) return false;
  reported.push_back({kind, site, other});
  return true;
}

[[noreturn]] void finish() {
  for (size_t site = 0; site < sites.size(); site++)
    if (sites[site].stores_output) Entry("stores-output").number("site", site);
  Entry("end");
  fflush(stdout);
  _exit(0);
}

[[noreturn]] void give_up(const char* why) {
  Entry("unable").text("why", why);
  finish();
}
