// Fuses an elementwise op with the views of its arguments, into one view with a longer program.
#pragma once

#include <vector>

#include "core/plan/passes/flow.h"

namespace reaxis {

// The arguments have one shape. One is stored first where that costs less than fusing it, or where
// the program would grow too long.
Flow CombineFlows(Plan& plan, ElementOp op, DType dtype, std::vector<Flow> arguments);

// The same for one argument, in place. The view keeps its axes.
void ApplyOp(Plan& plan, ElementOp op, DType dtype, View& view);

}  // namespace reaxis
