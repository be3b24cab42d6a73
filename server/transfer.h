// Presents a call's incoming chunks as the stores of a run, and its outgoing chunks as the sink.
#pragma once

#include <span>
#include <vector>

#include "reaxis/io.h"
#include "server/caller.h"

namespace reaxis::server {

// The data of the inputs that did not come inline. A chunk is read from the caller when the run
// asks for its bytes, and is copied once, into the run's buffer.
class Upload {
 public:
  // Gives a sequential store to each input that has none. `open` is whether the caller may still
  // send messages. The stores are valid for as long as this is.
  Upload(Caller& caller, std::span<Input> inputs, bool open);
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;

  // Skips what the run did not need, and checks that the caller then closes its side.
  absl::Status Finish();

 private:
  class InputStore;

  absl::Status Read(int input, Index offset, std::span<std::byte> into);
  absl::Status SkipTo(int input, Index offset);
  absl::Status Refill();
  absl::Status Misplaced(int input, Index bytes) const;

  Caller& caller_;
  const std::span<const Input> inputs_;
  bool open_;
  std::vector<Index> missing_;  // For each input, the bytes that have not arrived.
  int current_ = 0;             // The input that `unread_` belongs to.
  wire::Rope unread_;
};

// Sends results as chunks that borrow the run's buffers, once the upload has ended.
class Download final : public Sink {
 public:
  Download(Caller& caller, Upload& upload, Flush header)
      : caller_(caller), upload_(upload), header_(header) {}

  Access access() const override { return Access::kSequential; }
  absl::Status Begin(std::span<const OutputSpec> outputs) override;
  absl::Status Write(int output, Index offset, const SharedBytes& data) override;

 private:
  Caller& caller_;
  Upload& upload_;
  const Flush header_;
};

}  // namespace reaxis::server
