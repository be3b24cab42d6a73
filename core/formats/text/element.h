// Single elements as text, the same in every locale.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/tensor/dtype.h"

namespace reaxis {

// The value of an element of a float dtype.
double LoadFloat(DType dtype, const std::byte* element);

// The shortest text that reads back to `value`, as Python writes it: always with a point or an
// exponent, or else "nan", "-nan", "inf" or "-inf".
void AppendFloat(double value, std::string& text);

// Text that ParseElement turns back into the same bits, but for a NaN's payload. A bool is 0 or 1,
// and a complex number is "1.0+2.0j".
void AppendElement(DType dtype, const std::byte* element, std::string& text);

enum class Parsed { kOk, kNotANumber, kDoesNotFit };

// Takes what std::from_chars does, and complex numbers as Python and R write them. A float is
// rounded to the nearest; an integer must be exact, however it is spelled.
Parsed ParseElement(std::string_view text, DType dtype, std::byte* element);

// Whether that takes it for a real number, however large.
bool IsNumberText(std::string_view text);

}  // namespace reaxis
