// The fill value of an array, for which an absent chunk stands. It is one little-endian element.
#pragma once

#include <string>
#include <string_view>

#include "core/formats/json/tree.h"
#include "reaxis/tensor.h"

namespace reaxis {

// Takes the spellings of both versions. Null gives zero.
absl::StatusOr<std::string> ParseFill(const JsonValue& value, DType dtype);

// As both versions take it, which loses a NaN's payload.
std::string FillJson(std::string_view element, DType dtype);

// A real number as an attribute has it, with NaN and Infinity as bare words.
std::string PlainJson(std::string_view element, DType dtype);

}  // namespace reaxis
