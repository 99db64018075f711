// What NVRTC gives every source without an #include.
//
// What the emulator cannot do faithfully is left out (fences, clocks, malloc, textures, arithmetic
// with directed rounding), so that a source that uses it is known to need a GPU.
#pragma once

#include "accesses.h"
#include "atomics.h"
#include "conversions.h"
#include "core.h"
#include "floats.h"
#include "integers.h"
#include "language.h"
#include "special_functions.h"
#include "vectors.h"
#include "warp.h"
