// Stores that read a tensor from the message that brought it, so that a large one needs no copy.
#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "reaxis/io.h"
#include "wire/rope.h"

namespace reaxis::server::kserve {

// For row-major, little-endian bytes.
std::shared_ptr<Store> MakeRopeStore(wire::Rope bytes);

// For a packed list of protobuf's integers, which must have one for each element of `spec`. A value
// that the dtype cannot hold fails the run, with a message that starts with `label`.
absl::StatusOr<std::shared_ptr<Store>> MakeVarintStore(wire::Rope varints, const TensorSpec& spec,
                                                       std::string label);

}  // namespace reaxis::server::kserve
