// Sorts rows, takes their best elements, and finds their quantiles.
//
// Elements become integer keys, which are sorted. Where positions are wanted, a key and its
// position make one 64-bit record, so no two are equal and any sort is stable. To keep a few of a
// long row, one sweep finds a bound that enough of its keys reach, and only those are sorted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "core/tensor/ordering.h"

namespace reaxis {

// Rows that lie end to end, as their results will. Nothing needs to be aligned.
struct OrderedRows {
  DType dtype;
  Index count;
  Index length;  // From 1 to 2^31.
  const std::byte* elements;
  const std::byte* mask;  // For quantiles, if not null: a bool for each element.
  std::byte* results[2];  // As ResultTypes lists them.
  Index first_index = 0;  // What the indices count from.
};

// `workspace` is aligned to a cache line, and as large as OrderWorkspace says.
void OrderRows(const Ordering& ordering, const OrderedRows& rows, std::byte* workspace);

// Gives the key of element `i`. A Sorting puts lesser keys first.
using KeyReader = std::function<std::int64_t(const std::byte* elements, Index i)>;

KeyReader MakeKeyReader(DType dtype, bool descending);

}  // namespace reaxis
