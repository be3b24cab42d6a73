// Copies by a list of offsets. A cell is the bytes that move as one: an element, or a contiguous
// row.
#pragma once

#include <cstddef>
#include <span>

#include "core/kernels/copy/copy.h"

namespace reaxis {

// Turns each index into `corners[i] + index * step`, in place. A negative index counts from
// `extent`. One that is out of range gives the nearest end, so that no offset leaves the tensor.
void IndicesToOffsets(std::span<Index> indices, const Index* corners, Index extent, Index step);

// Lays the cells at these offsets from `source` end to end in `target`.
void GatherCells(const std::byte* source, std::span<const Index> offsets, Index width,
                 std::byte* target, WriteMode mode);

}  // namespace reaxis
