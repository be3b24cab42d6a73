// The ops that depend on the order of a row's elements. Steps name them, the planner sizes their
// buffers and kernels compute them, so they are defined where all three can see them.
//
// Elements are of a real dtype other than bool. NaN is the largest, and the two zeros are equal.
#pragma once

#include <variant>
#include <vector>

#include "core/tensor/shape.h"

namespace reaxis {

// The first `keep` elements of each row in order, from one to all of them. Equal elements keep
// their order and their bits. The results are the values, then their positions as int64.
struct Sorting {
  Index keep = 1;
  bool descending = false;
  bool gives_values = true;
  bool gives_indices = false;
};

// One result, with an element for each of `q`: NumPy's linear method, in float64. It is NaN for a
// row that has a NaN, or no element left.
struct Quantiles {
  std::vector<double> q;
  bool is_median = false;  // Takes the mean of two neighbours, which can differ in the last bit.
  bool skip_nan = false;
  DType dtype = DType::kFloat64;  // What the result is cast to.
};

using Ordering = std::variant<Sorting, Quantiles>;

// The dtypes of the results, for rows of `dtype`.
absl::InlinedVector<DType, 2> ResultTypes(const Ordering& ordering, DType dtype);

// How many elements each result has for a row of `length`.
Index ResultLength(const Ordering& ordering, Index length);

// Rows up to this length are sorted side by side, one in each lane of a vector. That is at its
// fastest with a multiple of kRowsSideBySide rows.
inline constexpr Index kLongestRowInLane = 4096;
inline constexpr Index kRowsSideBySide = 32;

// The memory that the kernel works in, however many rows it is given. Each part is in bytes.
struct OrderWorkspace {
  OrderWorkspace(const Ordering& ordering, DType dtype, Index length);

  Index size() const { return keys + records + spare; }

  Index keys = 0;
  Index records = 0;  // Keys with their positions. There are none where keys alone will do.
  Index spare = 0;
};

}  // namespace reaxis
