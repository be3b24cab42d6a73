#include "core/formats/json/events.h"

#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <cmath>
#include <new>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/io/memory.h"

namespace reaxis {
namespace {

// A tensor of the highest rank, complex, in an object within an object, fits with room to spare.
constexpr int kMaxDepth = 64;

// The text as a RapidJSON stream. People write nan and inf in any letter case, which the parser
// would refuse, so it is shown a 0 in place of such a word.
class Feed {
 public:
  using Ch = char;

  explicit Feed(TextStream& text) : text_(text) { Advance(); }

  char Peek() const { return next_; }
  char Take() {
    const char taken = next_;
    in_string_ |= taken == '"';
    line_ += taken == '\n' ? 1 : 0;
    column_ = taken == '\n' ? 0 : column_ + 1;
    Advance();
    return taken;
  }
  static std::size_t Tell() { return 0; }
  // Only parsing in place would call these two.
  static char* PutBegin() { return nullptr; }
  static std::size_t PutEnd(char* /*begin*/) { return 0; }
  static void Put(char /*byte*/) {}

  void EndString() { in_string_ = false; }
  // Gives the word for which the last 0 stood, or nothing.
  std::string TakeWord() { return std::exchange(word_, {}); }
  bool has_word() const { return !word_.empty(); }

  // Makes the text end here.
  void Stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

  Index line() const { return line_; }
  Index column() const { return column_; }

 private:
  void Advance() {
    if (!queued_.empty()) {
      next_ = queued_[0];
      queued_.remove_prefix(1);
      return;
    }
    const int byte = stopped_ ? TextStream::kEnd : text_.Peek();
    const int lower = byte | 0x20;
    if (byte == TextStream::kEnd) {
      next_ = '\0';
    } else if (!in_string_ && (lower == 'n' || lower == 'i')) {
      ReadWord();
    } else {
      next_ = static_cast<char>(std::max(byte, 1));  // The parser takes a zero byte for the end.
      text_.Skip();
    }
  }

  void ReadWord() {
    constexpr std::size_t kLongestWord = 32;
    word_.clear();
    for (; word_.size() < kLongestWord && absl::ascii_isalpha(text_.Peek()); text_.Skip()) {
      word_ += static_cast<char>(text_.Peek());
    }
    next_ = word_ == "null" ? 'n' : '0';
    if (next_ == 'n') {
      queued_ = "ull";
      word_.clear();
    } else {
      column_ += std::ssize(word_) - 1;
    }
  }

  TextStream& text_;
  char next_ = '\0';
  bool in_string_ = false;
  bool stopped_ = false;
  std::string_view queued_;
  std::string word_;
  Index line_ = 1;
  Index column_ = 0;
};

// Gives the parser its room for one string or number. That starts at the longest allowed, which
// costs nothing until it is written to, so a request for more means that a value is too long.
struct ValueRoom {
  void* Realloc(char* old, std::size_t old_size, std::size_t new_size) const {
    char* room = new char[new_size];
    if (old != nullptr) feed->Stop();
    std::copy_n(old, old_size, room);
    Free(old);
    return room;
  }
  static void Free(const char* room) { delete[] room; }

  Feed* feed = nullptr;
};

// Turns RapidJSON's calls, whose names these are, into events.
class Relay : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Relay> {
 public:
  Relay(Feed& feed, JsonHandler handle) : feed_(feed), handle_(handle) {}

  bool Null() { return Emit(JsonEvent::kWord, "null"); }
  bool Bool(bool value) { return Emit(JsonEvent::kWord, value ? "true" : "false"); }
  bool RawNumber(const char* text, std::size_t size, bool /*copy*/) {
    if (!feed_.has_word()) return Emit(JsonEvent::kNumber, {text, size});
    return Emit(JsonEvent::kNumber, std::string(text, size - 1) + feed_.TakeWord());
  }
  bool String(const char* text, std::size_t size, bool /*copy*/) {
    feed_.EndString();
    return Emit(JsonEvent::kString, {text, size});
  }
  bool Key(const char* text, std::size_t size, bool /*copy*/) {
    feed_.EndString();
    key_.assign(text, size);
    return true;
  }
  bool StartObject() { return Open(JsonEvent::kObject, "{"); }
  bool StartArray() { return Open(JsonEvent::kArray, "["); }
  bool EndObject(std::size_t /*count*/) { return Close("}"); }
  bool EndArray(std::size_t /*count*/) { return Close("]"); }

  const absl::Status& status() const { return status_; }

 private:
  bool Emit(JsonEvent::Kind kind, std::string_view text) {
    const JsonEvent event = {kind, depth_, key_, text, feed_.line(), feed_.column()};
    const absl::Status status =
        depth_ > kMaxDepth ? Invalid("JSON is nested too deep: the limit on depth is ", kMaxDepth)
                           : handle_(event);
    if (!status.ok()) status_ = WithContext(event.Place(), status);
    key_.clear();
    return status.ok();
  }

  bool Open(JsonEvent::Kind kind, std::string_view bracket) {
    const bool ok = Emit(kind, bracket);
    ++depth_;
    return ok;
  }

  bool Close(std::string_view bracket) {
    --depth_;
    return Emit(JsonEvent::kEnd, bracket);
  }

  Feed& feed_;
  JsonHandler handle_;
  int depth_ = 0;
  std::string key_;
  absl::Status status_;
};

// Skips white space, and returns whether a line ended within it.
bool SkipSpace(Feed& feed) {
  bool new_line = false;
  while (absl::ascii_isspace(feed.Peek())) {
    const char space = feed.Take();
    new_line |= space == '\n' || space == '\r';
  }
  return new_line;
}

absl::Status Parse(TextStream& text, JsonHandler handle, bool lines) {
  // Numbers stay text, so that each is rounded once, to the dtype that it is read as.
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseStopWhenDoneFlag;
  Feed feed(text);
  ValueRoom room = {&feed};
  rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, ValueRoom> parser(
      &room, kLongestJsonString + 1);
  Relay relay(feed, handle);
  rapidjson::ParseErrorCode error = rapidjson::kParseErrorNone;
  do {
    error = parser.Parse<kFlags>(feed, relay).Code();
    if (error == rapidjson::kParseErrorNone && !(SkipSpace(feed) && lines) && feed.Peek() != '\0') {
      error = rapidjson::kParseErrorDocumentRootNotSingular;
    }
  } while (error == rapidjson::kParseErrorNone && feed.Peek() != '\0');

  REAXIS_RETURN_IF_ERROR(text.status());
  const std::string place = Cat("line ", feed.line(), ", column ", feed.column() + 1, ": ");
  if (feed.stopped()) {
    return Invalid(place, "a JSON value is longer than ", FormatBytes(kLongestJsonString));
  }
  if (error == rapidjson::kParseErrorNone || !relay.status().ok()) return relay.status();
  return Invalid(place, "bad JSON: ",
                 feed.Peek() == '\0' ? "it is cut short" : rapidjson::GetParseError_En(error));
}

// Removes the first character of `text`, and adds it to a JSON string.
void MoveCharacter(std::string_view& text, std::string& json) {
  constexpr unsigned kReplacement = 0xfffd;
  rapidjson::MemoryStream bytes(text.data(), text.size());
  unsigned code = 0;
  const bool valid = rapidjson::UTF8<>::Decode(bytes, &code);
  text.remove_prefix(valid ? bytes.Tell() : 1);
  const auto escape = [&](unsigned unit) { json += Cat("\\u", absl::Hex(unit, absl::kZeroPad4)); };
  constexpr std::string_view kEscaped = "\"\\\b\f\n\r\t";
  if (!valid) {
    escape(kReplacement);
  } else if (code > 0xffff) {
    escape(0xd7c0 + (code >> 10));
    escape(0xdc00 + (code & 0x3ff));
  } else if (const std::size_t at = kEscaped.find(static_cast<char>(code));
             code < 0x80 && at != kEscaped.npos) {
    json += {'\\', "\"\\bfnrt"[at]};
  } else if (code < 0x20 || code >= 0x7f) {
    escape(code);
  } else {
    json += static_cast<char>(code);
  }
}

}  // namespace

std::string JsonEvent::Place() const { return Cat("line ", line, ", column ", column); }

absl::Status ParseJson(TextStream& text, JsonHandler handle) {
  return Parse(text, handle, /*lines=*/false);
}

absl::Status ParseJson(std::string_view text, JsonHandler handle) {
  MemoryStore store({AsBytes(text)});
  TextStream stream(store);
  return ParseJson(stream, handle);
}

absl::Status ParseJsonLines(TextStream& text, JsonHandler handle) {
  return Parse(text, handle, /*lines=*/true);
}

std::string_view NonFiniteWord(double value) {
  if (std::isfinite(value)) return "";
  return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
}

std::string QuoteJson(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) MoveCharacter(text, json);
  return std::move(json) + '"';
}

void WriteJsonString(std::string_view text, TextWriter& writer) {
  constexpr std::size_t kPieceBytes = 4096;
  std::string piece = "\"";
  while (!text.empty()) {
    MoveCharacter(text, piece);
    if (piece.size() < kPieceBytes) continue;
    writer.Add(piece);
    piece.clear();
  }
  writer.Add(piece += '"');
}

}  // namespace reaxis
