// Patterns in einops' grammar, such as "b (h w) c -> b c h w".
#pragma once

#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/ops/step.h"

namespace reaxis {

// Which side of a pattern may have axes that the other lacks.
enum class PatternKind {
  kRearrange,  // Neither.
  kRepeat,     // The right.
  kReduce,     // The left.
};

// A pattern fitted to a shape, as a recipe: reshape to `split`, fold `reduced` away, transpose by
// `order`, reshape to `spread`, broadcast to `repeated`, reshape to `result`.
struct BoundPattern {
  Shape split;      // One extent for each axis on the left.
  Indices reduced;  // Ascending axes of `split`.
  Indices order;    // Of the axes that are left after folding.
  Shape spread;     // One extent for each axis on the right, 1 for a new one.
  Shape repeated;   // The same with the new axes' extents.
  Shape result;
};

// None of the recipe's shapes overflows for the tensor's dtype.
absl::StatusOr<BoundPattern> BindPattern(PatternKind kind, std::string_view pattern,
                                         std::span<const AxisSize> sizes, const TensorSpec& tensor);

}  // namespace reaxis
