// Tensors as JSON: nested arrays, {"dtype":…,"shape":…,"data":…}, and any of those among the fields
// of objects. events.h parses the text, fields.h finds the fields, nest.h reads the numbers of one,
// and reader.cc decides which fields are tensors.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

bool IsJson(std::string_view head);

// A file of several documents is read as JSON Lines.
absl::StatusOr<TensorFile> ReadJson(FileOrPipe& input, const ReadOptions& options,
                                    HeaderBudget& budget);

// Each document is one row, even if there is only one.
absl::StatusOr<TensorFile> ReadJsonLines(FileOrPipe& input, const ReadOptions& options,
                                         HeaderBudget& budget);

// Floats are exact as doubles; NaN and the infinities are strings; a complex number is a pair.
absl::Status WriteJson(const Contents& contents, Output& output);

// Writes one line of nested arrays for each index of the first axis.
absl::Status WriteJsonLines(const Contents& contents, Output& output);

}  // namespace reaxis
