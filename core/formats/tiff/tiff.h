// TIFF and BigTIFF. A file is one tensor: its first series of pages, in the shape that tifffile
// gives. A build without libtiff has only errors that name the package.
#pragma once

#include "core/formats/format.h"

namespace reaxis {

inline bool IsTiff(std::string_view head) {
  using namespace std::string_view_literals;
  const std::string_view magic = head.substr(0, 4);
  return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

absl::StatusOr<TensorFile> ReadTiff(FileOrPipe& input, const ReadOptions& options,
                                    HeaderBudget& budget);

absl::Status WriteTiff(const Contents& contents, Output& output);

}  // namespace reaxis
