// What planning needs to know of a chain's inputs.
#pragma once

#include "absl/status/statusor.h"
#include "core/ops/input_checks.h"
#include "core/ops/resolve.h"
#include "core/ops/step.h"
#include "reaxis/io.h"

namespace reaxis {

// Replaces each encoded image with its pixels, which is what an executor takes. Reads only headers.
absl::Status OpenImages(std::span<Input> inputs, Index max_pixels);

// The input as Resolve takes it. Reads it if it gives axes and can be read again later.
absl::StatusOr<InputSpec> SpecOf(const Chain& chain, const Input& input);

}  // namespace reaxis
