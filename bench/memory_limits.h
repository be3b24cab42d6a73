// The fastest ways to copy and to read memory, against which the kernels are measured.
#pragma once

#include <cstddef>
#include <vector>

#include "reaxis/tensor.h"

namespace reaxis::testing {

// Works on one thread's share. Both pointers are on cache lines; a read leaves `to` alone.
using MemoryLoop = void (*)(const std::byte* from, std::byte* to, Index size);

// memcpy, and streaming stores with and without prefetching.
std::vector<MemoryLoop> CopyLoops();

// Vector loads from one, four and eight streams at once, with and without prefetching.
std::vector<MemoryLoop> ReadLoops();

}  // namespace reaxis::testing
