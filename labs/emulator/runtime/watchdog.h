// Endless loops and crashes. Limits are in CPU time, which a busy machine does not use up.
#pragma once

#include <signal.h>
#include <sys/time.h>

#include "report.h"

constexpr int TICKS_A_SECOND = 10, WATCHED_TICKS = 4;

uintptr_t recent_blocks[4];
unsigned blocks_begun;
// Once a block overruns, it is watched a little longer to see which code it goes round.
volatile bool watching;
std::vector<uint64_t> times_seen;  // by site
double block_limit, run_limit;

uint32_t current_site() {
  return running ? known_site(recent_blocks[(blocks_begun - 1) % 4]) : 0;
}

void on_tick(int) {
  static uint32_t last_block;
  static int ticks, ticks_in_block;
  ticks_in_block = running && block_start == last_block ? ticks_in_block + 1 : 0;
  last_block = block_start;
  watching = ticks_in_block >= block_limit * TICKS_A_SECOND;
  if (ticks_in_block >= block_limit * TICKS_A_SECOND + WATCHED_TICKS) {
    Entry("endless").here(current_site()).list("seen", times_seen.size(), [](int site) {
      return times_seen[site];
    });
    finish();
  }
  if (++ticks > run_limit * TICKS_A_SECOND && running && !watching) {
    Entry("slow").number("blocks", block_starts.size());
    finish();
  }
}

void on_crash(int signal) {
  Entry("signal").here(current_site()).text("name", strsignal(signal));
  finish();
}

void start_watchdog() {
  // A handler cannot use a fiber's stack: that may be what has run out.
  static char own_stack[1 << 18];
  stack_t alternate = {};
  alternate.ss_sp = own_stack;
  alternate.ss_size = sizeof own_stack;
  sigaltstack(&alternate, nullptr);
  struct sigaction action = {};
  action.sa_flags = SA_ONSTACK | SA_RESTART;
  action.sa_handler = on_crash;
  for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT})
    sigaction(signal, &action, nullptr);
  action.sa_handler = on_tick;
  sigaction(SIGPROF, &action, nullptr);
  const itimerval timer = {{0, 1'000'000 / TICKS_A_SECOND}, {0, 1'000'000 / TICKS_A_SECOND}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}
