// Elements as NumPy prints them, with its default options.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "reaxis/tensor.h"

namespace reaxis::cli {

// A tensor of rank 0, with all its digits.
std::string ScalarNumeral(DType dtype, const std::byte* element);

// The elements of an array, in one notation and of one width. Floats get eight decimals at most.
std::vector<std::string> AlignedNumerals(DType dtype, std::span<const std::byte> elements);

}  // namespace reaxis::cli
