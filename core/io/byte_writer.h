// Bytes being written, and the sink that places a run's results among them.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/io/stores.h"
#include "reaxis/io.h"

namespace reaxis {

class ByteWriter {
 public:
  virtual ~ByteWriter() = default;

  // If not, each write must start where the last one ended.
  virtual bool seekable() const = 0;
  virtual absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) = 0;
};

// Writes output i of a run from byte starts[i] of the writer. It refuses other outputs than
// `expected`, for which a header may already have been written.
class WriterSink final : public Sink {
 public:
  WriterSink(ByteWriter& writer, std::span<const OutputSpec> expected, std::vector<Index> starts)
      : writer_(writer), expected_(expected), starts_(std::move(starts)) {}

  Access access() const override {
    return writer_.seekable() ? Access::kRandom : Access::kSequential;
  }
  absl::Status Begin(std::span<const OutputSpec> outputs) override;
  absl::Status Write(int output, Index offset, const SharedBytes& data) override {
    return writer_.WriteAt(starts_[output] + offset, data.bytes);
  }

 private:
  ByteWriter& writer_;
  std::span<const OutputSpec> expected_;
  std::vector<Index> starts_;
};

// Fails unless a run gives the outputs that a writer has made ready for.
absl::Status CheckOutputs(std::span<const OutputSpec> given, std::span<const OutputSpec> expected);

// Fails if the disk that holds `file` plainly lacks room for `bytes` more.
absl::Status CheckRoom(const File& file, Index bytes);

// Writes all of `from` at `offset`, and finishes it.
absl::Status CopyStore(Store& from, ByteWriter& to, Index offset, const ProgressFunction& progress);

}  // namespace reaxis
