// JSON as a stream of events, through nlohmann's parser: no tree is built, so a file of any size
// is read in bounded memory.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "core/formats/text/text_stream.h"

namespace reaxis {

struct JsonEvent {
  enum Kind { kObject, kArray, kEnd, kString, kNumber, kWord };

  Kind kind;
  // How many objects and arrays are around it. kEnd has the depth of what it ends.
  int depth;
  // Where it is a value in an object. Keys are not checked for repeats.
  std::string_view key;
  // A string, a number as it was written, or a word: true, false, null, and the NaN and Infinity
  // that Python writes.
  std::string_view text;
};

// An error, of syntax or from `handle`, is given its line and column. `longest_token` bounds a
// string or a number.
absl::Status ParseJson(TextStream& text, Index longest_token,
                       absl::FunctionRef<absl::Status(const JsonEvent&)> handle);

// `text` as a JSON string, in ASCII alone, so that it is also safe for a terminal.
std::string QuoteJson(std::string_view text);

}  // namespace reaxis
