// Stands in for the rest of this folder in a build without libtiff.
#ifndef REAXIS_HAS_TIFF

#include "core/base/status.h"
#include "core/formats/tiff/tiff.h"

namespace reaxis {
namespace {

absl::Status LacksLibtiff() {
  return Invalid("this build of reaxis has no TIFF; install libtiff-dev (Debian) or libtiff ",
                 "(conda-forge), and build again");
}

}  // namespace

absl::StatusOr<TensorFile> ReadTiff(FileOrPipe&, const ReadOptions&, HeaderBudget&) {
  return LacksLibtiff();
}

absl::Status WriteTiff(const Contents&, Output&) { return LacksLibtiff(); }

}  // namespace reaxis

#endif  // REAXIS_HAS_TIFF
