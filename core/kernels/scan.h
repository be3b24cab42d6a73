// Running sums down the columns of matrices, of float64 or of 64-bit integers that wrap.
#pragma once

#include <cstddef>

#include "reaxis/tensor.h"

namespace reaxis {

// Row-major matrices that lie end to end, as their sums will. Nothing needs to be aligned.
struct ScanTile {
  bool is_float;
  Index matrices;
  Index rows;
  Index columns;
  const std::byte* elements;
  std::byte* sums;
  // Whether the columns start here. Otherwise there is one matrix, which goes on from the last.
  bool starts;
  // Eight bytes for each column, which carry its sum and what that has rounded away.
  std::byte* totals;
  std::byte* errors;
};

// Each column is added from its first element to its last, so how it is cut into tiles changes no
// bit.
void Scan(const ScanTile& tile);

}  // namespace reaxis
