#include "server/transfer.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/ops/resolve.h"
#include "core/tensor/dtype.h"
#include "wire/place.h"
#include "wire/reply.h"
#include "wire/request.h"

namespace reaxis::server {

class Upload::InputStore final : public Store {
 public:
  InputStore(Upload& upload, int input) : upload_(upload), input_(input) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return DataBytes(upload_.inputs_[input_].spec); }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    return upload_.Read(input_, offset, into);
  }
  absl::Status Finish() override { return upload_.SkipTo(input_, size()); }

 private:
  Upload& upload_;
  const int input_;
};

Upload::Upload(Caller& caller, std::span<Input> inputs, bool open)
    : caller_(caller), inputs_(inputs), open_(open), missing_(inputs.size()) {
  for (int i = 0; i < std::ssize(inputs); ++i) {
    if (inputs[i].store != nullptr) continue;
    inputs[i].store = std::make_shared<InputStore>(*this, i);
    missing_[i] = DataBytes(inputs[i].spec);
  }
}

absl::Status Upload::Finish() {
  while (open_) {
    unread_ = {};
    REAXIS_RETURN_IF_ERROR(Refill());
  }
  return absl::OkStatus();
}

absl::Status Upload::Read(int input, Index offset, std::span<std::byte> into) {
  REAXIS_RETURN_IF_ERROR(SkipTo(input, offset));
  const Index whole = std::ssize(into);
  while (!into.empty()) {
    if (unread_.empty()) REAXIS_RETURN_IF_ERROR(Refill());
    REAXIS_CHECK(current_ == input);
    const Index length = std::min(std::ssize(into), unread_.size());
    const Stopwatch copying(caller_.record().times.upload);
    wire::Place(unread_, into.first(length), whole);
    into = into.subspan(length);
  }
  return absl::OkStatus();
}

absl::Status Upload::SkipTo(int input, Index offset) {
  while (current_ <= input) {
    const Index position = DataBytes(inputs_[current_].spec) - missing_[current_] - unread_.size();
    const Index gap = current_ < input ? kMaxIndex : offset - position;
    if (gap <= unread_.size()) {
      unread_.Skip(gap);
      break;
    }
    unread_ = {};
    REAXIS_RETURN_IF_ERROR(Refill());
  }
  return absl::OkStatus();
}

// Reads until `unread_` holds a byte, or the caller has closed its side with nothing missing.
absl::Status Upload::Refill() {
  const int count = static_cast<int>(inputs_.size());
  while (current_ < count && missing_[current_] == 0) ++current_;
  while (unread_.empty()) {
    REAXIS_ASSIGN_OR_RETURN(std::optional<wire::Rope> message, caller_.Read());
    if (!message) {
      open_ = false;
      if (current_ == count) return absl::OkStatus();
      const TensorSpec& spec = inputs_[current_].spec;
      return Invalid(InputLabel(current_, inputs_[current_].name), ": ", spec, " needs ",
                     DataBytes(spec), " bytes of data, but the stream ended after ",
                     DataBytes(spec) - missing_[current_]);
    }
    REAXIS_ASSIGN_OR_RETURN(wire::InputChunk chunk, wire::DecodeInputChunk(*std::move(message)));
    if (chunk.input < 0 || chunk.input >= count) {
      return Invalid("a chunk is for input ", chunk.input, ", but the inputs are 0 to ", count - 1);
    }
    if (chunk.data.empty()) continue;
    if (chunk.input != current_ || chunk.data.size() > missing_[current_]) {
      return Misplaced(chunk.input, chunk.data.size());
    }
    missing_[current_] -= chunk.data.size();
    unread_ = std::move(chunk.data);
  }
  return absl::OkStatus();
}

absl::Status Upload::Misplaced(int input, Index bytes) const {
  const TensorSpec& spec = inputs_[input].spec;
  if (bytes > missing_[input]) {
    return Invalid(InputLabel(input, inputs_[input].name), ": ", spec, " needs ", DataBytes(spec),
                   " bytes of data, but has at least ", bytes - missing_[input], " more");
  }
  return Invalid("a chunk for ", InputLabel(input, inputs_[input].name), " came while ",
                 InputLabel(current_, inputs_[current_].name), " lacks ", missing_[current_],
                 " bytes; send the inputs in order");
}

absl::Status Download::Begin(std::span<const OutputSpec> outputs) {
  return caller_.Write(wire::EncodeHeader(outputs), header_);
}

absl::Status Download::Write(int output, Index offset, const SharedBytes& data) {
  REAXIS_RETURN_IF_ERROR(upload_.Finish());
  for (wire::Rope rest(data); !rest.empty();) {
    const wire::OutputChunk chunk{output, offset,
                                  rest.Take(std::min(rest.size(), wire::kChunkBytes))};
    REAXIS_RETURN_IF_ERROR(caller_.Write(wire::EncodeOutputChunk(chunk), Flush::kWithNext));
    offset += chunk.data.size();
  }
  return absl::OkStatus();
}

}  // namespace reaxis::server
