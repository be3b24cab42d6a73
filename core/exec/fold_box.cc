#include "core/exec/fold_box.h"

#include <algorithm>
#include <utility>

namespace reaxis {
namespace {

// The planner sees no kernel, so it has its own name for where these may be cut.
static_assert(FoldOrder::kPairRun == PairPanel::kRun);

// The lanes of a tile. Their state stays in L1, and a row of float32 is a page long.
constexpr Index kTileLanes = 1024;
// A tile that is read where it lies needs no buffer. This much hides the cost of starting one, and
// is still in L2 when a second reducer comes to it.
constexpr Index kDirectTileElements = 64 << 10;
// The rows of a tile at least, so that its state is not loaded and stored for every element.
constexpr Index kFewestRows = 8;
// Past this, a group that is taken whole waits on its own chain of additions.
constexpr Index kLongestWholeGroup = 32;
// The side of a tile of pairs. Packing its operands then takes a tenth of the time, its state fits
// in L2, and it is a multiple of every target's register block.
constexpr Index kPairSide = 240;
// That takes a thread about 2.5 MiB, which no plan counts, so many threads use a smaller one.
constexpr Index kSmallPairSide = 96;

}  // namespace

FoldBox::FoldBox(const Pass& pass, std::span<const Reducer> reducers, const FoldGroups& groups,
                 const Box& box, std::vector<LoadedPiece> sources, int threads)
    : fold(*pass.fold), reducers(reducers), groups(groups), sources(std::move(sources)) {
  for (const Reducer& reducer : reducers) fields += reducer.fields;
  const Shape whole = Pick(pass.extents(), fold.folded_axes);
  group_size = ElementCount(whole);
  first = Dot(Pick(box.origin, fold.folded_axes), DenseStrides(whole, 1));
  end = first + ElementCount(Pick(box.extents, fold.folded_axes));
  ArrangeAxes(pass, box);
  direct.assign(this->sources.size(), false);
  if (fold.order.kind == FoldOrder::Kind::kPairs) {
    const Index side = threads <= 16 ? kPairSide : kSmallPairSide;
    ChoosePairTile(side);
    SplitTile(side * side / (fields <= 3 ? 1 : 2), threads);
    return;
  }
  ChooseTile();
  SplitTile(kTileLanes * std::max<Index>(4 / ElementSize(this->sources[0].leading().dtype), 1),
            threads);
  const bool all_direct = std::ranges::count(direct, false) == 0;
  const Index elements = !all_direct           ? kTileElements
                         : reducers.size() > 1 ? kDirectTileElements
                                               : kMaxIndex;
  const Index lanes = fold.order.lanes;
  step = std::max<Index>(elements / ElementCount(tile) / lanes, 1) * lanes;
  const bool is_short = group_size <= (direct[0] ? kFewestRows : kLongestWholeGroup);
  const bool is_one_panel = end - first == group_size && step >= group_size && folded == 0 &&
                            lanes == 1 && (!direct[0] || columns <= 1);
  folds_whole = is_short && is_one_panel && std::ranges::all_of(reducers, &Reducer::fold_whole);
}

Index FoldBox::WholeBlocks() const {
  return std::max<Index>(end / fold.order.block - CeilDiv(first, fold.order.block), 0);
}

void FoldBox::ArrangeAxes(const Pass& pass, const Box& box) {
  Indices strides(box.extents.size(), 0);
  Index stride = 1;
  for (auto axis = fold.kept_axes.rbegin(); axis != fold.kept_axes.rend(); ++axis) {
    strides[*axis] = std::exchange(stride, stride * groups.box.extents[*axis]);
  }
  first_group = Dot(box.origin, strides) - Dot(groups.box.origin, strides);

  // Short groups are transposed, which makes columns of all of them.
  const bool has_batches = fold.order.kind != FoldOrder::Kind::kShort && !fold.folded_axes.empty();
  const Index columns_from = has_batches ? fold.folded_axes.back() : 0;
  Indices order;
  const auto append = [&](const Indices& axes, Index from, Index to) {
    for (const Index axis : axes) {
      if (axis >= from && axis < to && box.extents[axis] > 1) order.push_back(axis);
    }
    return Rank(order);
  };
  const DimensionIndex rank = Rank(pass.extents());
  folded = append(fold.kept_axes, 0, columns_from);
  columns = append(fold.folded_axes, 0, rank);
  append(fold.kept_axes, columns_from, rank);

  extents = Pick(box.extents, order);
  group_strides = Pick(strides, order);
  for (LoadedPiece& source : sources) source.PickAxes(order);
}

bool FoldBox::MaskSpansRows() const {
  return fold.masked && fold.order.lanes == 1 && columns < Rank(extents) &&
         sources.back().leading().strides.back() == 0;
}

bool FoldBox::CanReadDirectly(std::size_t number) const {
  const LoadedPiece& source = sources[number];
  const bool is_mask = fold.masked && number + 1 == sources.size();
  const auto takes_it = [&](const Reducer& reducer) {
    return reducer.input == source.leading().dtype;
  };
  if (!source.program.empty() || !(is_mask || std::ranges::all_of(reducers, takes_it)))
    return false;
  const Indices& strides = source.leading().strides;
  if (folded > 0 && strides[folded - 1] < 0) return false;
  Index run = ElementSize(source.leading().dtype);
  if (columns < Rank(extents)) {
    if (strides.back() != run && !(is_mask && MaskSpansRows())) return false;
    run *= extents.back();
  }
  if (folded == columns) return true;
  return fold.order.lanes == 1 ? strides[columns - 1] >= 0 : strides[columns - 1] == run;
}

// Not where the last axes are so short that gathering the others too would fill vectors better.
bool FoldBox::IsWorthReadingDirectly() const {
  const auto last = [](std::span<const Index> axes) { return axes.empty() ? 1 : axes.back(); };
  const Index row = last(Columns(extents));
  const Index rows = last(Folded(extents));
  const Index panel = last(Batches(extents)) * rows * row;
  if (panel == ElementCount(extents)) return true;
  const Index lanes = fold.order.lanes;
  return row * lanes >= 16 && panel >= 512 &&
         (lanes == 1 || rows >= 4 * lanes || rows == end - first);
}

void FoldBox::ChooseTile() {
  Shape bound = extents;
  if (CanReadDirectly(0) && IsWorthReadingDirectly()) {
    for (std::size_t source = 0; source < sources.size(); ++source) {
      direct[source] = CanReadDirectly(source);
    }
    for (DimensionIndex axis = 0; axis + 1 < Rank(bound); ++axis) {
      if (axis + 1 != folded && axis + 1 != columns) bound[axis] = 1;
    }
  }
  tile.assign(extents.size(), 1);
  Index missing =
      fold.order.kind == FoldOrder::Kind::kShort ? end - first : kFewestRows * fold.order.lanes;
  for (DimensionIndex axis = columns - 1; axis >= folded; --axis) {
    tile[axis] = std::min(missing, bound[axis]);
    missing = CeilDiv(missing, tile[axis]);
  }
  const bool all_direct = std::ranges::count(direct, false) == 0;
  tile = GrowTile(tile, bound, sources[0], all_direct ? kDirectTileElements : kTileElements);
  std::fill(tile.begin() + folded, tile.begin() + columns, 1);
  // Lanes are runs of whole rows.
  if (fold.order.lanes > 1) std::copy(bound.begin() + columns, bound.end(), tile.begin() + columns);
}

void FoldBox::ChoosePairTile(Index side) {
  tile.assign(extents.size(), 1);
  for (const auto& [from, to] : {std::pair(0, folded), std::pair(columns, Rank(extents))}) {
    Index room = side;
    for (DimensionIndex axis = to - 1; axis >= from; --axis) {
      tile[axis] = std::min(room, extents[axis]);
      room /= tile[axis];
    }
  }
  step = PairPanel::kMostDepth;
}

// Halves the tile until its state is small enough, and there is a task for every thread.
void FoldBox::SplitTile(Index most_lanes, int threads) {
  const Index lanes = fold.order.lanes;
  for (DimensionIndex axis = 0; axis < (lanes > 1 ? folded : Rank(tile));) {
    const Index count = ElementCount(tile);
    const Index tasks = ElementCount(extents) / (end - first) / count;
    const bool starves = threads > 1 && std::max(tasks, WholeBlocks()) < 2 * threads &&
                         count * (end - first) > kDirectTileElements &&
                         (axis < folded || count >= 128);
    if (count * lanes <= most_lanes && !starves) return;
    if (tile[axis] == 1) {
      ++axis;
    } else {
      tile[axis] = tile[axis] > kStatePadding ? RoundUp(CeilDiv(tile[axis], 2), kStatePadding)
                                              : CeilDiv(tile[axis], 2);
    }
  }
}

}  // namespace reaxis
