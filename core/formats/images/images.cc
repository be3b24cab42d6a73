#include "core/formats/images/images.h"

#include <utility>

#include "core/base/status.h"
#include "core/images/images.h"
#include "core/images/png_encoder.h"
#include "core/io/output.h"

namespace reaxis {

absl::StatusOr<TensorFile> ReadImage(FileOrPipe& input, const ReadOptions& options,
                                     HeaderBudget& /*budget*/) {
  REAXIS_ASSIGN_OR_RETURN(auto file, input.Whole());
  REAXIS_ASSIGN_OR_RETURN(Input pixels,
                          OpenImage(std::move(file), options.max_pixels, input.name()));
  return LoneTensor(std::move(pixels));
}

absl::Status WritePng(const Contents& contents, Output& output) {
  const Job& job = contents.jobs[0];
  Index size = 0;
  return EncodePng(job.outputs[0].spec, job.run, [&](std::span<const std::byte> bytes) {
    return output.WriteAt(std::exchange(size, size + std::ssize(bytes)), bytes);
  });
}

absl::Status RefuseJpeg(const Contents& /*contents*/, Output& /*output*/) {
  return Invalid("JPEG is read but not written, because it would change the pixels; write png");
}

}  // namespace reaxis
