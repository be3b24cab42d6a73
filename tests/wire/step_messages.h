// Steps as a caller's generated code would send them. Our own clients send chain text.
#pragma once

#include <optional>

#include "core/ops/step.h"
#include "reaxis/v1/tensor_service.pb.h"

namespace reaxis::wire {

// Nothing for a step that only text can hold, such as one with extents in its arguments.
std::optional<v1::Step> ToProto(const Step& step);

}  // namespace reaxis::wire
