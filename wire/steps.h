// Steps from protobuf messages.
#pragma once

#include "absl/status/statusor.h"
#include "core/ops/step.h"
#include "reaxis/v1/tensor_service.pb.h"

namespace reaxis::wire {

// Fails only on what a Step cannot hold: a kind or an enum value that is unset or unknown.
absl::StatusOr<Step> FromProto(const v1::Step& step);

}  // namespace reaxis::wire
