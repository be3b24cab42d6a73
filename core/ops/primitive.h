// The few operations that every step comes down to once shapes are known. All of them have been
// checked: axes are in range and not negative, and no size overflows. A tensor between two
// primitives of one step may have a rank above kMaxRank.
#pragma once

#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "core/tensor/element_op.h"
#include "core/tensor/fold_op.h"
#include "core/tensor/ordering.h"
#include "core/tensor/resampling.h"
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

// Has no operand. The bytes are row-major, in the dtype and shape of its result.
struct Constant {
  std::vector<std::byte> bytes;
};

// Every operand has the result's shape, and the dtype that the op takes.
struct Elementwise {
  ElementOp op = ElementOp::kConvert;
};

// Lays its operands end to end. Serves concat, stack and put.
struct Join {
  DimensionIndex axis = 0;
};

// What a tensor of indices or labels may hold. Only the run can tell, so a primitive that has one
// of these takes two more operands, last: the least and the greatest of them, as 64-bit integers.
struct IndexRange {
  Index lowest = 0;
  Index highest = 0;
  // The message for one that is out of range, which stands between the two.
  std::string before;
  std::string after;
};

// As NumPy's take_along_axis. The operands are the source, and integer indices of the result's
// shape, which is the source's on every other axis. Indices that need no check come without
// their least and greatest. One that is out of range then stands for the nearest end.
struct Gather {
  DimensionIndex axis = 0;
  IndexRange range;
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
  // The operands are the tensor, then the second tensor of a comparison, then the mask. The last
  // two have the shape of the first, and any real dtype.
  bool compares = false;
  bool masked = false;
  bool skip_nan = false;
  double ddof = 0;
  // For an all-pairs comparison: the axes are the first tensor's kept ones, then the folded ones,
  // then the second tensor's kept ones, and each tensor is broadcast along the other's.
  bool all_pairs = false;
  Index first_vectors = 0;  // With all_pairs: the product of the first tensor's kept extents.
  bool may_sum_in_float32 = false;
};

// A fold for each label. The operands are the tensor, its labels, the mask if there is one, and the
// least and the greatest label if there are any. The labels have the tensor's shape, and vary only
// along folded axes. A result's axes are one for the labels from 0 up, and then the kept ones.
struct FoldByLabels {
  Fold fold;
  IndexRange range;
};

// Orders each row of a matrix that is not empty, and gives a row of each result. Quantiles may have
// a second operand, a bool mask of the same shape.
struct Order {
  Ordering ordering;
};

// Adds up along axis 1 of a tensor of rank 3, which is not empty and has at least two positions
// there. The result has the dtype of a sum.
struct RunningSum {};

// Resizes one axis. The nearest element is copied, whatever its dtype. Otherwise the dtypes are
// among those of core/kernels/resample.h.
struct Resample {
  DimensionIndex axis = 0;
  Resampling resampling;
};

// Non-maximum suppression of at least one box. The operands have a row for each, the best first:
// its number, or -1 if it takes no part; its corners in float32 or float64; and its class in 64
// bits. The results are the numbers of `keep` boxes, filled with -1, and how many there are.
struct Suppress {
  static constexpr Index kBytesForEach = 40;  // That is kept.
  static constexpr Index kBatch = 1024;       // The rows that are read together.

  Index keep = 1;
  double iou = 0;
};

using Primitive = std::variant<Transpose, Reshape, Select, Broadcast, Constant, Elementwise, Join,
                               Gather, Fold, FoldByLabels, Order, RunningSum, Resample, Suppress>;

}  // namespace reaxis
