// What is asked of a chain's inputs before any data flows, by an executor and by a client alike.
#pragma once

#include <span>

#include "absl/status/statusor.h"
#include "core/ops/resolve.h"
#include "core/ops/step.h"
#include "reaxis/io.h"

namespace reaxis {

// Fails unless each input has a size, and its store, if it has one, holds as many bytes.
absl::Status CheckSizes(std::span<const Input> inputs);

// The same, and each must have a store.
absl::Status CheckData(std::span<const Input> inputs);

// Whether the input is a short list of integers that a permute(@p) of the chain names. Planning
// then needs its data.
bool GivesAxes(const Chain& chain, const Input& input);

// The input as Resolve takes it. Reads it if it gives axes and can be read again later.
absl::StatusOr<InputSpec> SpecOf(const Chain& chain, const Input& input);

}  // namespace reaxis
