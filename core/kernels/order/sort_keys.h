// Sorts rows of int16, int32 or int64 in ascending order, by whichever method suits their length.
#pragma once

#include "reaxis/tensor.h"

namespace reaxis {

// How many rows SortKeys can take at once, where `keys` and `spare` each have `bytes`.
template <typename Key>
Index RowsAtOnce(Index length, Index bytes);

// Both buffers are parts of an OrderWorkspace for this length, and all of them may be overwritten.
template <typename Key>
void SortKeys(Key* keys, Index rows, Index length, Key* spare);

// Sorts one row of int32 or int64 where it lies, and touches nothing else.
template <typename Key>
void SortInPlace(Key* keys, Index length);

}  // namespace reaxis
