// Calling a kernel of any signature on a table of its arguments' addresses.
#pragma once

#include "storage.h"

template <int...>
struct gpulab_indices {};
template <int n, int... rest>
struct gpulab_count_to : gpulab_count_to<n - 1, n - 1, rest...> {};
template <int... all>
struct gpulab_count_to<0, all...> : gpulab_indices<all...> {};

template <class... Parameters, int... i>
GPULAB_UNSEEN void gpulab_unpack(void (*kernel)(Parameters...), char** arguments,
                                 gpulab_indices<i...>) {
  kernel(*(Parameters*)arguments[i]...);
}

template <class... Parameters>
GPULAB_UNSEEN void gpulab_launch(void (*kernel)(Parameters...), char** arguments) {
  gpulab_unpack(kernel, arguments, gpulab_count_to<sizeof...(Parameters)>{});
}

// Its mangled name carries the codes of toolchain/probe.cuh for the nth kernel or constant.
template <int n, class Codes>
char gpulab_signature = 1;
