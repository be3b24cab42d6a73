// What an executor and a client both ask of a chain's inputs before any data flows.
#pragma once

#include <span>

#include "absl/status/status.h"
#include "core/ops/step.h"
#include "reaxis/io.h"

namespace reaxis {

// The bytes that a tensor with these strides reaches over, and where in them its first element is.
struct StridedReach {
  Index size = 0;
  Index first = 0;
};
StridedReach ReachOf(const TensorSpec& spec, std::span<const Index> strides);

// Fails unless the input has a size, and its store, if it has one, holds as many bytes.
absl::Status CheckStoreSize(const Input& input);

// The same for each, with its label in the error.
absl::Status CheckSizes(std::span<const Input> inputs);

// The same, and each must have a store.
absl::Status CheckData(std::span<const Input> inputs);

// Whether the input is a named, short list of integers, as the argument of permute(@p) must be.
bool MayGiveAxes(const Input& input);

// Whether it is such a list and a permute(@p) of the chain names it. Planning then needs its data.
bool GivesAxes(const Chain& chain, const Input& input);

}  // namespace reaxis
