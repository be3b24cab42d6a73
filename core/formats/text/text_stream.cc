#include "core/formats/text/text_stream.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/io/memory.h"

namespace reaxis {
namespace {

constexpr Index kBlockBytes = Index{64} << 10;

// The encoding that a byte-order mark names, or null.
const char* WideEncoding(std::string_view head) {
  if (head.starts_with(std::string_view("\xff\xfe\0\0", 4))) return "UTF-32LE";
  if (head.starts_with(std::string_view("\0\0\xfe\xff", 4))) return "UTF-32BE";
  if (head.starts_with("\xff\xfe")) return "UTF-16LE";
  return head.starts_with("\xfe\xff") ? "UTF-16BE" : nullptr;
}

bool IsAscii(char byte) { return absl::ascii_isascii(byte); }

}  // namespace

TextStream::TextStream(Store& store, ProgressFunction progress)
    : store_(store), progress_(std::move(progress)) {}

TextStream::~TextStream() {
  if (decoder_ != nullptr) ::iconv_close(decoder_);
}

bool TextStream::Refill() {
  while (rest_.empty() && status_.ok() && position_ < store_.size()) status_ = ReadBlock();
  return !rest_.empty();
}

absl::Status TextStream::ReadBlock() {
  const bool first = position_ == 0;
  block_.resize(std::min(kBlockBytes, store_.size() - position_));
  REAXIS_RETURN_IF_ERROR(store_.Read(position_, AsWritableBytes(block_)));
  if (const char* encoding = first ? WideEncoding(block_) : nullptr) {
    iconv_t decoder = ::iconv_open("UTF-8", encoding);
    if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
      return absl::UnimplementedError(Cat("this system's iconv cannot read ", encoding));
    }
    decoder_ = decoder;
  }
  if (decoder_ == nullptr) {
    rest_ = block_;
    position_ += std::ssize(block_);
  } else {
    decoded_.resize(2 * block_.size());
    char* in = block_.data();
    char* out = decoded_.data();
    std::size_t in_left = block_.size();
    std::size_t out_left = decoded_.size();
    // It stops before a character that is cut or wrong, where the next block then starts.
    ::iconv(decoder_, &in, &in_left, &out, &out_left);
    if (in == block_.data()) return Invalid("its UTF-16 or UTF-32 is damaged at byte ", position_);
    rest_ = std::string_view(decoded_.data(), out);
    position_ += in - block_.data();
  }
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  while (first && rest_.starts_with(kMark)) rest_.remove_prefix(kMark.size());
  if (progress_) progress_(static_cast<double>(position_) / static_cast<double>(store_.size()));
  return absl::OkStatus();
}

std::string DecodeHead(std::string_view head) {
  MemoryStore store({AsBytes(head)});
  return std::string(TextStream(store).Buffered());
}

bool IsText(std::string_view head) {
  const std::string text = DecodeHead(head);
  const auto is_control = [](char byte) {
    // Escape starts a colour code, and DOS ended its files with 0x1a.
    return absl::ascii_iscntrl(byte) && !absl::ascii_isspace(byte) && byte != 0x1b && byte != 0x1a;
  };
  if (std::ranges::any_of(text, is_control)) return false;
  if (text.find_first_of("0123456789\r\n[{") == text.npos) return false;
  // Headings may be in any script, but the numbers below them are ASCII.
  const std::string_view trimmed = FromAbsl(absl::StripTrailingAsciiWhitespace(text));
  const std::string_view last_line = trimmed.substr(trimmed.find_last_of("\r\n") + 1);
  return std::ranges::all_of(last_line, IsAscii) ||
         4 * std::ranges::count_if(text, IsAscii) >= 3 * std::ssize(text) ||
         Printable(last_line, 4 * last_line.size()).find("\\x") == text.npos;
}

}  // namespace reaxis
