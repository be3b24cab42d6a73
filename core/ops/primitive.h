// The few operations that every step comes down to once shapes are known. All of them have been
// checked: axes are in range and not negative, and no size overflows. A tensor between two
// primitives of one step may have a rank above kMaxRank.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "core/tensor/fold_op.h"
#include "core/tensor/shape.h"

namespace reaxis {

// Output axis i is input axis axes[i].
struct Transpose {
  Indices axes;
};

// The same elements in the same row-major order.
struct Reshape {
  Shape shape;
};

// Keeps positions start, start + step, ... of one axis, `count` of them. When `count` is below 2
// the step is 1, and when it is 0 so is the start.
struct Select {
  DimensionIndex axis = 0;
  Index start = 0;
  Index step = 1;
  Index count = 0;
};

// Stretches axes of extent 1. The rank stays.
struct Broadcast {
  Shape shape;
};

// Never from a complex dtype to a real one.
struct Convert {
  DType dtype = DType::kFloat32;
  bool round_to_nearest = false;
};

// x * factor + term, or (x - term) / factor when `standardize`. Each list holds one value, or one
// for each index of `axis`.
struct Affine {
  bool standardize = false;
  std::vector<double> factor;
  std::vector<double> term;
  DimensionIndex axis = 0;
};

// What can be done to a tensor without looking at another, one element at a time.
using Edit = std::variant<Transpose, Reshape, Select, Broadcast, Convert, Affine>;

// A tensor that a primitive reads beside the flowing one: an input, or the tensor that entered
// the step, after these edits.
struct Operand {
  static constexpr int kSelf = -1;

  int input = kSelf;
  std::vector<Edit> edits;
};

// Replaces the flowing tensor by these parts laid end to end. Serves concat, stack and put.
struct Join {
  std::vector<Operand> parts;
  DimensionIndex axis = 0;
};

// Divides by the L2 norm over `axes`, which ascend.
struct Normalize {
  Indices axes;
};

// Folds away `axes`, which ascend; each result has the other axes, in order. Serves reduce and
// compare. An axis may be empty only where every op has an answer for an empty group.
struct Fold {
  struct Result {
    FoldOp op;
    DType dtype;  // What the finished float64 or 64-bit integer is cast to.
  };

  std::vector<Result> results;
  Indices axes;
  // Both have the shape of the flowing tensor, and any real dtype.
  std::optional<Operand> other;  // The second tensor of a comparison.
  std::optional<Operand> mask;
  bool skip_nan = false;
  double ddof = 0;
  // For an all-pairs comparison: the axes are the first tensor's kept ones, then the folded ones,
  // then the second tensor's kept ones, and each tensor is broadcast along the other's.
  bool all_pairs = false;
};

// Edits that follow a Fold apply to each of its results.
using Primitive = std::variant<Edit, Join, Normalize, Fold>;

}  // namespace reaxis
