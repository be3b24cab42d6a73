// Tensors meet by position, as in NumPy. Whoever is used to xarray expects them to meet by name.
#pragma once

#include "core/ops/lowering.h"

namespace reaxis {

// Notes a surprise if, lined up at their last axes, an axis of one tensor meets another axis than
// the one of its name.
void NoteNameClash(const Value& first, const Value& second, Lowering& lowering);

}  // namespace reaxis
