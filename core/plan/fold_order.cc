#include "core/plan/fold_order.h"

#include <numeric>

namespace reaxis {
namespace {

// Sixteen float64 chains hide the latency of an add on every target, and sixteen float32 are a
// cache line.
constexpr Index kFullRow = 16;

// Up to here, merging sixteen lanes would cost more than transposing the group.
constexpr Index kLongestShortGroup = 32;
// The same for a group without neighbours, which is quicker to transpose.
constexpr Index kLongestShortRow = 95;

// Elements that one lane takes before it is merged. Fewer would make merging show in the time; more
// would loosen the error bound and leave less to share among threads.
constexpr Index kBlockRows = 2048;

// Below these, packing both matrices costs more than it saves.
constexpr Index kFewestPairRows = 4;
constexpr Index kFewestPairColumns = 8;

}  // namespace

FoldOrder FoldOrder::For(Index batches, Index group_size, Index columns, bool all_pairs) {
  if (all_pairs && batches >= kFewestPairRows && columns >= kFewestPairColumns) {
    return {Kind::kPairs, 1, kBlockRows};
  }
  if (columns >= kFullRow) return {Kind::kColumns, 1, kBlockRows};
  if (group_size <= (columns == 1 ? kLongestShortRow : kLongestShortGroup)) {
    return {Kind::kShort, 1, kBlockRows};
  }
  const Index lanes = kFullRow / std::gcd(columns, kFullRow);
  return {Kind::kColumns, lanes, lanes * kBlockRows};
}

}  // namespace reaxis
