#include "core/formats/json/events.h"

#include <iterator>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "core/base/status.h"

namespace reaxis {
namespace {

// A tensor of the highest rank, complex, in an object within an object, fits with room to spare.
constexpr int kMaxDepth = 64;
// The parser keeps all that it has read since the last string or number began.
constexpr Index kMostMarks = Index{16} << 20;

// The bytes that the parser sees. Bare words are put in quotes, since it knows no NaN, and runs of
// white space shrink to one byte, since it would keep them.
class Feed {
 public:
  Feed(TextStream& text, Index longest_token) : text_(text), longest_token_(longest_token) {}

  int Peek() {
    if (next_ == kUnread) next_ = Produce();
    return next_;
  }
  void Skip() { next_ = kUnread; }

  // Whether the last string was a bare word.
  bool was_word() const { return was_word_; }
  bool too_long() const { return token_bytes_ > longest_token_; }
  bool too_many_marks() const { return marks_ > kMostMarks; }
  std::string place() const { return Cat("line ", line_, ", column ", column_); }

 private:
  static constexpr int kUnread = -2;
  enum class Within { kNothing, kString, kEscape, kWord };

  int Take() {
    const int byte = text_.Peek();
    if (byte == TextStream::kEnd || too_long()) return TextStream::kEnd;
    text_.Skip();
    ++token_bytes_;
    ++column_;
    if (byte == '\n') {
      ++line_;
      column_ = 0;
    }
    return byte;
  }

  bool AtLetter() { return text_.Peek() >= 0 && absl::ascii_isalpha(text_.Peek()); }
  bool AtSpace() { return text_.Peek() >= 0 && absl::ascii_isspace(text_.Peek()); }

  int Produce() {
    if (within_ == Within::kNothing) return ProduceBetweenStrings();
    marks_ = 0;
    if (within_ == Within::kWord) {
      if (std::exchange(minus_, false)) return '-';
      if (AtLetter()) return Take();
      within_ = Within::kNothing;
      return '"';
    }
    const int byte = Take();
    within_ = within_ == Within::kEscape ? Within::kString
              : byte == '\\'             ? Within::kEscape
              : byte == '"'              ? Within::kNothing
                                         : Within::kString;
    return byte;
  }

  int ProduceBetweenStrings() {
    const bool after_digit = std::exchange(digit_, false);
    if (after_digit) marks_ = 0;
    if (++marks_ > kMostMarks) return TextStream::kEnd;
    if (AtSpace()) {
      while (AtSpace() && !too_long()) {
        token_bytes_ = 0;
        Take();
      }
      return ' ';
    }
    if (after_digit || !AtLetter()) {
      const int byte = Take();
      if (byte == ',') token_bytes_ = 0;
      if (byte == '"') {
        within_ = Within::kString;
        was_word_ = false;
      }
      digit_ = byte >= '0' && byte <= '9';
      minus_ = byte == '-' && AtLetter();
      // The parser would take a zero byte for the end of the text.
      if (!minus_) return byte == 0 ? 1 : byte;
    }
    within_ = Within::kWord;
    was_word_ = true;
    return '"';
  }

  TextStream& text_;
  Index longest_token_;
  int next_ = kUnread;
  Within within_ = Within::kNothing;
  bool was_word_ = false;
  bool minus_ = false;  // A word's sign has yet to be given.
  bool digit_ = false;
  Index token_bytes_ = 0;
  Index marks_ = 0;
  Index line_ = 1;
  Index column_ = 0;
};

// The end has no feed.
struct FeedIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = char;

  char operator*() const { return static_cast<char>(feed->Peek()); }
  FeedIterator& operator++() {
    feed->Skip();
    return *this;
  }
  bool AtEnd() const { return feed == nullptr || feed->Peek() == TextStream::kEnd; }
  bool operator==(const FeedIterator& other) const { return AtEnd() == other.AtEnd(); }

  Feed* feed = nullptr;
};

// nlohmann's SAX interface, whose names these are.
class Relay {
 public:
  Relay(const Feed& feed, absl::FunctionRef<absl::Status(const JsonEvent&)> handle)
      : feed_(feed), handle_(handle) {}

  bool null() { return false; }  // The feed quotes every word.
  bool boolean(bool /*value*/) { return false; }
  bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool number_integer(std::int64_t value) {
    return Emit(JsonEvent::kNumber, value == 0 ? "-0" : Cat(value));  // Only negatives come here.
  }
  bool number_unsigned(std::uint64_t value) { return Emit(JsonEvent::kNumber, Cat(value)); }
  bool number_float(double /*value*/, std::string text) {
    // The parser has put in the decimal mark of the C locale in force.
    std::ranges::replace(text, ',', '.');
    return Emit(JsonEvent::kNumber, text);
  }
  bool string(const std::string& text) {
    return Emit(feed_.was_word() ? JsonEvent::kWord : JsonEvent::kString, text);
  }
  bool key(std::string& text) {
    key_ = std::move(text);
    if (feed_.was_word()) status_ = Invalid("the key ", Printable(key_), " lacks its quotes");
    return status_.ok();
  }
  bool start_object(std::size_t /*size*/) { return Open(JsonEvent::kObject); }
  bool start_array(std::size_t /*size*/) { return Open(JsonEvent::kArray); }
  bool end_object() { return end_array(); }
  bool end_array() {
    --depth_;
    return Emit(JsonEvent::kEnd, "");
  }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const std::exception& error) {
    // What comes before the reason is a place in the feed, not in the file.
    std::string_view reason = error.what();
    const std::size_t dash = reason.find(" - ");
    reason.remove_prefix(dash != reason.npos ? dash + 3 : reason.find("] ") + 2);
    status_ = Invalid("bad JSON: ", Printable(reason, 160));
    return false;
  }

  const absl::Status& status() const { return status_; }

 private:
  bool Emit(JsonEvent::Kind kind, std::string_view text) {
    status_ = handle_({kind, depth_, key_, text});
    key_.clear();
    return status_.ok();
  }

  bool Open(JsonEvent::Kind kind) {
    if (depth_ == kMaxDepth) {
      status_ = Invalid("JSON is nested too deep: the limit on depth is ", kMaxDepth);
    }
    if (!status_.ok() || !Emit(kind, "")) return false;
    ++depth_;
    return true;
  }

  const Feed& feed_;
  absl::FunctionRef<absl::Status(const JsonEvent&)> handle_;
  int depth_ = 0;
  std::string key_;
  absl::Status status_;
};

}  // namespace

absl::Status ParseJson(TextStream& text, Index longest_token,
                       absl::FunctionRef<absl::Status(const JsonEvent&)> handle) {
  Feed feed(text, longest_token);
  Relay relay(feed, handle);
  nlohmann::json::sax_parse(FeedIterator{&feed}, FeedIterator{}, &relay);
  REAXIS_RETURN_IF_ERROR(text.status());
  absl::Status status = relay.status();
  if (feed.too_long()) status = Invalid("a JSON value is longer than ", FormatBytes(longest_token));
  if (feed.too_many_marks()) {
    status = Invalid("more than ", FormatBytes(kMostMarks), " of JSON holds nothing but brackets");
  }
  return WithContext(feed.place(), status);
}

std::string QuoteJson(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', /*ensure_ascii=*/true,
                                   nlohmann::json::error_handler_t::replace);
}

}  // namespace reaxis
