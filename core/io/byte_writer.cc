#include "core/io/byte_writer.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/tensor/shape.h"

namespace reaxis {

absl::Status WriterSink::Begin(std::span<const OutputSpec> outputs) {
  return CheckOutputs(outputs, expected_);
}

absl::Status CheckOutputs(std::span<const OutputSpec> given, std::span<const OutputSpec> expected) {
  if (std::ranges::equal(given, expected, {}, &OutputSpec::spec, &OutputSpec::spec)) {
    return absl::OkStatus();
  }
  return absl::InternalError("the results are not of the dtypes and shapes that were described");
}

absl::Status CheckRoom(const File& file, Index bytes) {
  struct statvfs disk = {};
  // Some network and user-space file systems report no size at all.
  if (::fstatvfs(file.descriptor(), &disk) != 0 || disk.f_blocks == 0) return absl::OkStatus();
  const auto blocks = ::geteuid() == 0 ? disk.f_bfree : disk.f_bavail;  // Some are kept for root.
  const Index room =
      SaturatingMultiply(static_cast<Index>(blocks), static_cast<Index>(disk.f_frsize));
  if (room < 0 || bytes <= room) return absl::OkStatus();
  return absl::ResourceExhaustedError(Cat("no space on the disk for ", file.name(), ": it takes ",
                                          FormatBytes(bytes), ", and ", FormatBytes(room),
                                          " is free"));
}

absl::Status CopyStore(Store& from, ByteWriter& to, Index offset,
                       const ProgressFunction& progress) {
  constexpr Index kBlockBytes = 1 << 20;  // Stays in the cache between the read and the write.
  std::string block;
  for (Index done = 0; done < from.size();) {
    block.resize(std::min(kBlockBytes, from.size() - done));
    REAXIS_RETURN_IF_ERROR(from.Read(done, AsWritableBytes(block)));
    REAXIS_RETURN_IF_ERROR(to.WriteAt(offset + done, AsBytes(block)));
    done += std::ssize(block);
    if (progress) progress(static_cast<double>(done) / static_cast<double>(from.size()));
  }
  return from.Finish();
}

}  // namespace reaxis
