// JPEG and PNG as formats of the CLI. The work is done in core/images.
#pragma once

#include "core/formats/format.h"
#include "core/images/decoder.h"

namespace reaxis {

absl::StatusOr<TensorFile> ReadImage(FileOrPipe& input, const ReadOptions& options,
                                     HeaderBudget& budget);

absl::Status WritePng(const Contents& contents, Output& output);

// Always fails, and says what to write instead.
absl::Status RefuseJpeg(const Contents& contents, Output& output);

}  // namespace reaxis
