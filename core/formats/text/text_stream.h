#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/io/stores.h"

namespace reaxis {

// Reads a store as text, a block at a time. UTF-16 and UTF-32, known by their byte-order marks,
// become UTF-8. Other encodings pass as they are, since they agree on digits and punctuation.
class TextStream {
 public:
  explicit TextStream(Store& store, ProgressFunction progress = {});
  TextStream(const TextStream&) = delete;
  TextStream& operator=(const TextStream&) = delete;
  ~TextStream();

  static constexpr int kEnd = -1;

  // The next byte, or kEnd at the end and after an error.
  int Peek() { return rest_.empty() && !Refill() ? kEnd : static_cast<unsigned char>(rest_[0]); }

  // The bytes at hand from the next one on. Empty only where Peek gives kEnd.
  std::string_view Buffered() {
    Peek();
    return rest_;
  }

  void Skip(std::size_t count = 1) { rest_.remove_prefix(count); }

  const absl::Status& status() const { return status_; }

 private:
  bool Refill();
  absl::Status ReadBlock();

  Store& store_;
  ProgressFunction progress_;
  Index position_ = 0;
  iconv_t decoder_ = nullptr;
  std::string block_;
  std::string decoded_;
  std::string_view rest_;
  absl::Status status_;
};

// The start of a file as TextStream would give it.
std::string DecodeHead(std::string_view head);

// Whether a file that starts so is text, rather than numbers in binary.
bool IsText(std::string_view head);

}  // namespace reaxis
