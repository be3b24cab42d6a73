// The values of attributes, taken out of their JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/variable.h"

namespace reaxis {

struct AttributeValues {
  // Anything but a rectangular array of one kind is kOther, and has no items.
  enum Kind { kOther, kBools, kIntegers, kReals, kTexts };

  Kind kind = kOther;
  Shape shape;
  std::vector<std::string> items;  // Numbers as they are written, and 0 or 1 for a bool.
};

AttributeValues ValuesOf(const Attribute& attribute);

// None unless the attribute holds only numbers.
std::vector<double> NumbersOf(const Attribute& attribute);

// JSON that Python reads back as this very float, and never as an integer.
std::string RealJson(double value);

}  // namespace reaxis
