// Bytes without a header, described by the options.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

absl::StatusOr<TensorFile> ReadRaw(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& budget);

// Row-major and little-endian.
absl::Status WriteRaw(const Contents& contents, Output& output);

// `header`, then the one output of `job` as raw data.
absl::Status WriteAfterHeader(std::string_view header, const Job& job, Output& output);

}  // namespace reaxis
