// Steps from protobuf messages, by reflection. A field of v1::Step has the name of a row of the
// table of steps, and its message has a field for each of that row's parameters.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/step_table.h"
#include "reaxis/v1/tensor_service.pb.h"

namespace reaxis::wire {

// Fails only on what a Step cannot hold: a kind or an enum value that is unset or unknown, two
// fields that exclude each other, or an expression that does not parse.
absl::StatusOr<Step> FromProto(const v1::Step& message);

// The fields of a step's message that may hold the argument for a parameter.
std::vector<const google::protobuf::FieldDescriptor*> FieldsOf(
    const google::protobuf::Descriptor& message, const Parameter& parameter);

}  // namespace reaxis::wire
