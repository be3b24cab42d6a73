// The HDF5 file being written. The helper makes its structure, and reaxis adds the data.
#pragma once

#include <memory>
#include <utility>

#include "core/formats/hdf5/helper.h"
#include "core/io/byte_writer.h"

namespace reaxis::hdf5 {

class Target final : public ByteWriter {
 public:
  // `writer` must be seekable, and `written` reads back what went to it.
  Target(std::shared_ptr<Helper> helper, ByteWriter& writer, Services::Read written)
      : helper_(std::move(helper)), writer_(writer), written_(std::move(written)) {}

  bool seekable() const override { return true; }
  absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) override;

  // Those that let the helper work on this file.
  Services services();

  // Gives the address or the size that the helper answers with.
  absl::StatusOr<Index> Ask(const Message& request);

  absl::Status Close();

 private:
  std::shared_ptr<Helper> helper_;
  ByteWriter& writer_;
  Services::Read written_;
  Index end_ = 0;
};

}  // namespace reaxis::hdf5
