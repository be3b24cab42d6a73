// Steps as a caller's generated code would send them. Our own clients send chain text.
#pragma once

#include "core/ops/step.h"
#include "reaxis/v1/tensor_service.pb.h"

namespace reaxis::wire {

v1::Step ToProto(const Step& step);

}  // namespace reaxis::wire
