// Stores that turn the numbers of a packed variable into its values while they are read.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "reaxis/io.h"

namespace reaxis {

// A number is cast to `values`, becomes NaN if it is one of `gaps`, and is then scaled and shifted,
// with a rounding after each.
struct Packing {
  DType stored = DType::kInt16;
  bool big_endian = false;
  // A float, or else `stored`, and then no number changes.
  DType values = DType::kFloat32;
  std::vector<double> gaps;
  std::optional<double> scale;
  std::optional<double> offset;
};

// The result is little-endian, and has the chunks of the input's store if that has any.
absl::StatusOr<std::shared_ptr<Store>> MakeUnpackedStore(const Input& input, Packing packing);

}  // namespace reaxis
