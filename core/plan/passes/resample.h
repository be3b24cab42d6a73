// Turns the resizing of an axis into a pass, and cuts such passes down to what is read of them.
#pragma once

#include "core/plan/passes/flow.h"

namespace reaxis {

Flow BuildResample(Plan& plan, const Resample& resample, const TensorSpec& result, Flow source);

// Makes each resample pass compute only the box around what later passes read, as after a crop.
void CropResamplePasses(Plan& plan);

}  // namespace reaxis
