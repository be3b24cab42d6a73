// JSON as a stream of events, through RapidJSON's parser. No tree is built, so a file of any size
// is read in bounded memory.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/formats/text/text_stream.h"
#include "core/formats/text/text_writer.h"

namespace reaxis {

// The most bytes of a string or a key, once its escapes are undone.
inline constexpr Index kLongestJsonString = Index{16} << 20;

// While a name is parsed, or escaped to be written, it may take this many times its length.
inline constexpr Index kJsonCopiesOfName = 16;

struct JsonEvent {
  enum Kind { kObject, kArray, kEnd, kString, kNumber, kWord };

  Kind kind;
  // How many objects and arrays are around it. kEnd has the depth of what it ends.
  int depth;
  // Its key, if it is a value in an object. Keys are not checked for repeats.
  std::string_view key;
  // A string, a number as it was written, a bracket, or one of the words true, false and null.
  // The NaN and Infinity that Python writes count as numbers.
  std::string_view text;
  // Where it ends.
  Index line;
  Index column;

  std::string Place() const;
};

using JsonHandler = absl::FunctionRef<absl::Status(const JsonEvent&)>;

// Parses one document. An error, of syntax or from `handle`, is given its line and column.
absl::Status ParseJson(TextStream& text, JsonHandler handle);
absl::Status ParseJson(std::string_view text, JsonHandler handle);

// The same for one or more documents, each of which starts on a new line.
absl::Status ParseJsonLines(TextStream& text, JsonHandler handle);

// "NaN", "Infinity" or "-Infinity", as Python writes them in JSON. Empty for a finite value.
std::string_view NonFiniteWord(double value);

// `text` as a JSON string, in ASCII alone, so that it is also safe for a terminal.
std::string QuoteJson(std::string_view text);
void WriteJsonString(std::string_view text, TextWriter& writer);

}  // namespace reaxis
