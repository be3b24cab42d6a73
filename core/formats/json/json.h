// Tensors as JSON: nested arrays, {"dtype":…,"shape":…,"data":…}, or an object of those by name.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

bool IsJson(std::string_view head);
absl::StatusOr<TensorFile> ReadJson(FileOrPipe& input, const ReadOptions& options);

// Floats are exact as doubles; NaN and the infinities are strings; a complex number is a pair.
absl::Status WriteJson(const Contents& contents, Output& output);

}  // namespace reaxis
