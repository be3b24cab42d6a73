// Turns take and take_along_axis into gather passes.
#pragma once

#include <optional>
#include <span>

#include "core/plan/passes/flow.h"

namespace reaxis {

// `operands` are those of the primitive. A gather moves bytes and so commutes with an element
// program: each window of the source is gathered on its own, and the result keeps the program.
Flow BuildGather(Plan& plan, const Gather& gather, std::span<Flow> operands);

// Nothing if there are no `extremes`.
std::optional<RangeCheck> CheckOf(const IndexRange& range, std::span<const Flow> extremes);

}  // namespace reaxis
