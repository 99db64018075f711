// A warp's lanes run one after another here, and leave a trail each. Replaying the trails side by
// side, always the lanes that are earliest in the code, gives the requests of a warp in lockstep.
#pragma once

#include "report.h"

constexpr int SECTOR = 32, BANKS = 32, BANK_WIDTH = 4;

struct Event {
  uint64_t order;      // deeper calls first, then earlier code
  const Array* array;  // null at the start of a basic block
  size_t offset;
  uint8_t bytes;
  Operation operation;

  uint32_t site() const { return (uint32_t)order; }
};

using Offsets = long long[WARP];  // -1 for a lane that is not active

// The requests of one site to one array that had one cost, and the first of them.
struct Tally {
  Event like;
  int cost;
  uint64_t requests, lanes, least;
  Index block;
  int warp;
  Offsets offsets;
};

std::vector<Event> trails[WARP];
std::vector<std::vector<Tally>> tallies;  // by site
size_t trails_length;
bool trails_cut;

inline void leave_trail(uint32_t site, const Array* array = nullptr, size_t offset = 0,
                        size_t bytes = 0, Operation operation = load) {
  constexpr size_t LONGEST = 16'000'000;
  // The run goes on uncounted, since an endless loop is the likeliest cause and must be reported.
  if ((trails_cut |= ++trails_length > LONGEST)) return;
  const uint64_t order = uint64_t(UINT32_MAX - thread->depth) << 32 | site;
  trails[thread->number % WARP].push_back({order, array, offset, (uint8_t)bytes, operation});
}

// The different units of `unit` bytes that these lanes touch, in order. Returns how many.
int distinct(const long long* offsets, int lanes, int bytes, int unit, long long* units) {
  int n = 0;
  for (int lane = 0; lane < lanes; lane++)
    if (offsets[lane] >= 0)
      for (long long u = offsets[lane] / unit; u <= (offsets[lane] + bytes - 1) / unit; u++)
        units[n++] = u;
  if (!std::is_sorted(units, units + n)) std::sort(units, units + n);
  return std::unique(units, units + n) - units;
}

bool partners_agree(const Offsets offsets, int distance) {
  for (int lane = 0; lane < WARP; lane++) {
    const long long own = offsets[lane], partner = offsets[lane ^ distance];
    if (own >= 0 && partner >= 0 && own != partner) return false;
  }
  return true;
}

struct Cost {
  int actual, least;
};

// The banks deliver 128 bytes a pass, so wide accesses go half or a quarter of a warp at a time.
// Loads go twice as many at a time when lanes ask in pairs for the same thing.
Cost bank_passes(const Offsets offsets, const Event& like) {
  int together = WARP * BANK_WIDTH / std::max<int>(like.bytes, BANK_WIDTH);
  if (together < WARP && like.operation == load)
    together *= partners_agree(offsets, 1) || partners_agree(offsets, 2) ? 2 : 1;
  Cost cost = {0, 0};
  long long words[WARP * 16];
  for (int first = 0; first < WARP; first += together) {
    const int n = distinct(offsets + first, together, like.bytes, BANK_WIDTH, words);
    int load_of[BANKS] = {}, most = 0;
    for (int i = 0; i < n; i++) most = std::max(most, ++load_of[words[i] % BANKS]);
    cost.actual += most;
    cost.least += n > 0;
  }
  return cost;
}

Cost cost_of(const Offsets offsets, const Event& like) {
  if (like.array->is_shared()) return bank_passes(offsets, like);
  long long units[WARP * 16];
  const int elements = distinct(offsets, WARP, like.bytes, like.bytes, units);
  if (like.array->space == gpulab_constant) return {elements, 1};
  const int sectors = distinct(offsets, WARP, like.bytes, SECTOR, units);
  return {sectors, std::min(sectors, (elements * like.bytes + SECTOR - 1) / SECTOR)};
}

inline bool alike(const Event& a, const Event& b) {
  return a.order == b.order && a.array == b.array && a.operation == b.operation;
}

void tally(const Event& like, const Offsets offsets, int lanes, int warp) {
  const Cost cost = cost_of(offsets, like);
  tallies.resize(sites.size());
  std::vector<Tally>& known = tallies[like.site()];
  auto found = std::find_if(known.begin(), known.end(), [&](const Tally& t) {
    return t.cost == cost.actual && alike(t.like, like);
  });
  if (found == known.end()) {
    found = known.insert(found, {like, cost.actual, 0, 0, 0, blockIdx, warp, {}});
    memcpy(found->offsets, offsets, sizeof(Offsets));
  }
  found->requests++;
  found->lanes += lanes;
  found->least += cost.least;
}

void replay_trails(int warp) {
  const Event* next[WARP];
  for (int lane = 0; lane < WARP; lane++) {
    trails[lane].push_back({UINT64_MAX, nullptr, 0, 0, load});
    next[lane] = trails[lane].data();
  }
  uint32_t last_split = 0;  // while the warp stays on that site's line
  while (true) {
    const Event& first = **std::min_element(
        next, next + WARP, [](const Event* a, const Event* b) { return a->order < b->order; });
    if (first.order == UINT64_MAX) break;
    Offsets offsets;
    int lanes = 0;
    bool split = false;
    for (int lane = 0; lane < WARP; lane++) {
      offsets[lane] = -1;
      if (!alike(*next[lane], first)) continue;
      offsets[lane] = next[lane]++->offset;
      split |= next[lane]->order != (&first)[1].order;
      lanes++;
    }
    Site& site = sites[first.site()];
    if (site.line != sites[last_split].line || first.site() <= last_split) last_split = 0;
    // A warp that parts at both halves of a || has diverged once.
    site.runs++, site.lanes += lanes, site.splits += split && !last_split;
    if (split) last_split = first.site();
    if (first.array) tally(first, offsets, lanes, warp);
  }
  for (std::vector<Event>& trail : trails) trail.clear();
  trails_length = 0;
}

// After each launch, so that the counts go to its kernel.
void report_counts() {
  if (trails_cut) give_up("a warp does too much between two barriers to be counted");
  for (size_t number = 0; number < sites.size(); number++) {
    Site& site = sites[number];
    if (!site.runs) continue;
    Entry("runs")
        .number("site", number)
        .number("runs", site.runs)
        .number("lanes", site.lanes)
        .number("splits", site.splits);
    site.runs = site.lanes = site.splits = 0;
  }
  for (const std::vector<Tally>& of_site : tallies)
    for (const Tally& t : of_site)
      Entry("requests")
          .number("site", t.like.site())
          .access(*t.like.array, t.like.array->begin, t.like.bytes, t.like.operation)
          .number("cost", t.cost)
          .number("requests", t.requests)
          .number("lanes", t.lanes)
          .number("least", t.least)
          .index("block", t.block)
          .number("warp", t.warp)
          .list("offsets", WARP, [&](int lane) { return t.offsets[lane]; });
  tallies.clear();
}
