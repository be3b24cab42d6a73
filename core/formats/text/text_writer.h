#pragma once

#include <string>
#include <string_view>

#include "core/io/output.h"

namespace reaxis {

// Appends text of any length to an output, holding only a block of it at a time.
class TextWriter {
 public:
  // With a null `output` the text is only measured.
  explicit TextWriter(Output* output) : output_(output) {}

  // A failure to write is kept for Finish to report.
  void Add(std::string_view text) {
    size_ += std::ssize(text);
    if (output_ == nullptr) return;
    block_ += text;
    if (block_.size() >= kBlockBytes) Flush();
  }

  // The count of bytes added so far.
  Index size() const { return size_; }

  absl::Status Finish() {
    Flush();
    return status_;
  }

 private:
  static constexpr std::size_t kBlockBytes = std::size_t{256} << 10;

  void Flush() {
    if (status_.ok() && !block_.empty()) status_ = output_->Append(block_);
    block_.clear();
  }

  Output* output_;
  std::string block_;
  Index size_ = 0;
  absl::Status status_;
};

}  // namespace reaxis
