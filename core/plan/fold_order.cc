// Chooses the number of lanes by estimating the time of each choice for a row-major tensor. The
// unit is one update of kVector lanes. The estimates are the same on every machine, as the order
// must be.
#include "core/plan/fold_order.h"

#include <algorithm>
#include <limits>

namespace reaxis {
namespace {

// The widest vector, in lanes, and the lanes that a kernel needs side by side to keep busy.
constexpr Index kVector = 16;
constexpr Index kBusyRow = 64;

// Elements that one lane takes before it is merged. Fewer would make merging show in the time; more
// would loosen the error bound and leave less to share among threads.
constexpr Index kBlockRows = 2048;

// Rows this wide fill their vectors well enough one at a time.
constexpr Index kWideRow = 96;
// Longer groups are never worth transposing.
constexpr Index kLongestShortGroup = 128;

// Below these, packing both matrices costs more than it saves.
constexpr Index kFewestPairRows = 4;
constexpr Index kFewestPairColumns = 8;

// Any fold seen as one of five axes, of which `runs` and `run` are folded. A group is so many runs,
// with the runs of its neighbours between them.
struct Layout {
  Layout(const Shape& extents, const Indices& folded_axes) {
    for (DimensionIndex axis = Rank(extents) - 1; axis >= 0; --axis) {
      if (std::ranges::binary_search(folded_axes, axis)) {
        (neighbours == 1 ? run : runs) *= extents[axis];
      } else {
        (run == 1 ? columns : runs == 1 ? neighbours : batches) *= extents[axis];
      }
    }
  }

  Index batches = 1;
  Index runs = 1;
  Index neighbours = 1;
  Index run = 1;
  Index columns = 1;
};

Index BlockFor(Index lanes) {
  return lanes * std::min(kBlockRows, FoldOrder::kLargestBlock / lanes);
}

// Going down `rows` rows of `width` lanes, whose state is loaded and stored every few KiB. Short
// batches fill the kernel's vectors together, and a long one has to do so alone.
double UpdateTime(Index rows, Index width) {
  const bool is_long = rows * width > 3072;
  const Index vectors = RoundUp(width, is_long ? kBusyRow : kVector) / kVector;
  return static_cast<double>(vectors) *
         (rows + 3 * CeilDiv(rows, std::max<Index>(2048 / width, 8)));
}

// Single elements are transposed in registers, and several columns are moved one lane at a time.
double MergeTime(Index lanes, Index columns) {
  return lanes == 1 ? 0 : lanes * (columns == 1 ? 0.4 : 1.5 + columns / 5.0);
}

// The next three give the time for each element of a group.

// Every run is dealt to the lanes on its own.
double TimeByRuns(const Layout& layout, Index lanes) {
  const Index run = std::min(layout.run, BlockFor(lanes));
  const Index runs = std::min(layout.runs, BlockFor(lanes) / run);
  const Index width = lanes * layout.columns;
  double time = UpdateTime(CeilDiv(run, lanes), width);
  if (layout.runs > 1) {
    // Most runs then start in the middle of a row.
    if (run % lanes != 0) time += 2 * UpdateTime(1, width);
    // Either the neighbours share the cost of a call, or their runs are gathered.
    time += std::min(150.0 / layout.neighbours, 3 + run * layout.columns / 10.0);
  }
  return (time * runs + MergeTime(lanes, layout.columns)) / (run * runs);
}

// Each element of `together` runs has a lane, so the runs of all neighbours are read as one row.
double TimeSideBySide(const Layout& layout, Index together) {
  const Index lanes = together * layout.run;
  const Index runs = std::min(layout.runs, BlockFor(lanes) / layout.run);
  const Index neighbours = std::min<Index>(layout.neighbours, 1024);
  const double time = UpdateTime(CeilDiv(runs, together), lanes * neighbours * layout.columns);
  return (time / neighbours + MergeTime(lanes, layout.columns)) / (runs * layout.run);
}

// The tile is transposed first, which is quicker the more elements a vector holds.
double TimeTransposed(const Layout& layout, Index element_size) {
  const double single = element_size <= 2 ? 0.07 : 0.2;
  return (layout.columns == 1 ? single : 1.2) + static_cast<double>(layout.columns) / kVector;
}

// A fold that reads a file keeps every lane of every group in progress, so there must not be many.
bool MayGoSideBySide(const Layout& layout) {
  if (layout.runs == 1) return false;
  const Index each = layout.run * layout.columns;
  return each <= 64 || (each <= 256 && layout.run % kVector != 0 && layout.runs >= 8) ||
         (each * layout.neighbours <= 4096 && layout.run <= 1024);
}

}  // namespace

FoldOrder FoldOrder::For(const Shape& extents, const Indices& folded_axes, Index element_size,
                         bool all_pairs) {
  const Layout layout(extents, folded_axes);
  if (all_pairs && layout.batches * layout.neighbours >= kFewestPairRows &&
      layout.columns >= kFewestPairColumns) {
    return {Kind::kPairs, 1, kBlockRows};
  }
  FoldOrder best{Kind::kColumns, 1, kBlockRows};
  if (layout.columns >= kWideRow) return best;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](Kind kind, Index lanes, double time) {
    if (time >= least) return;
    least = time;
    best = {kind, lanes, BlockFor(lanes)};
  };
  if (layout.columns < kVector && layout.run * layout.runs <= kLongestShortGroup) {
    consider(Kind::kShort, 1, TimeTransposed(layout, element_size));
  }
  for (const Index lanes : {1, 2, 3, 4, 5, 8, 16, 32, 64}) {
    if (lanes > layout.run || lanes * layout.columns > 1024) break;
    consider(Kind::kColumns, lanes, TimeByRuns(layout, lanes));
  }
  for (Index together = 1; MayGoSideBySide(layout) && together <= 16; together *= 2) {
    consider(Kind::kColumns, together * layout.run, TimeSideBySide(layout, together));
    if (layout.neighbours * layout.run * layout.columns >= kWideRow) break;
  }
  return best;
}

}  // namespace reaxis
