#include "core/exec/folds/fold_box.h"

#include <algorithm>
#include <utility>

namespace reaxis {
namespace {

// The planner sees no kernel, so it has its own names for these.
static_assert(FoldOrder::kPairRun == PairMatrices::kRun);
static_assert(FoldOrder::kLargestBlock <= kLargestBlock);

// A tile's state stays in L1, and its rows are at most a page long.
constexpr Index kTileStateBytes = 32 << 10;
constexpr Index kTileRowBytes = 4 << 10;
// No tile is cut to fewer lanes, since starting one would then take too much of the time.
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
    : fold(pass.fold()), reducers(reducers), groups(groups), sources(std::move(sources)) {
  for (const Reducer& reducer : reducers) fields += reducer.fields;
  const Shape whole = Pick(pass.extents(), fold.folded_axes);
  ArrangeAxes(pass, box);
  group_size = ElementCount(whole) / inner;
  first = Dot(Pick(box.origin, fold.folded_axes), DenseStrides(whole, 1)) / inner;
  end = first + ElementCount(Folded(extents));
  lanes = fold.order.lanes / inner;
  block = fold.order.block / inner;
  for (const LoadedPiece& source : this->sources) {
    Index& reach = reaches.emplace_back(ElementSize(source.leading().dtype));
    for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
      reach += (extents[axis] - 1) * std::max<Index>(source.leading().strides[axis], 0);
    }
  }
  direct.assign(this->sources.size(), false);
  if (fold.order.kind == FoldOrder::Kind::kPairs) {
    const Index side = threads <= 16 ? kPairSide : kSmallPairSide;
    ChoosePairTile(side);
    SplitTile(side * side / (fields <= 3 ? 1 : 2), threads);
    return;
  }
  ChooseTile();
  Index state_bytes = 0;
  for (const Reducer& reducer : reducers) state_bytes += reducer.lane_fields * reducer.lane_width;
  // Lanes that will be merged need room for a transposed copy.
  const Index most_lanes = lanes > 1 ? std::max(kTileStateBytes / 2 / state_bytes, kTileLanes)
                                     : std::clamp(kTileStateBytes / state_bytes, kTileLanes / 2,
                                                  kTileRowBytes / ElementSize(reducers[0].input));
  SplitTile(most_lanes, threads);
  const bool all_direct = std::ranges::count(direct, false) == 0;
  const Index elements = !all_direct           ? GatheredElements()
                         : reducers.size() > 1 ? kDirectTileElements
                                               : kMaxIndex;
  step = std::max<Index>(elements / ElementCount(tile) / lanes, 1) * lanes;
  const bool is_short = group_size <= (direct[0] ? kFewestRows : kLongestWholeGroup);
  const bool is_one_update = end - first == group_size && step >= group_size && folded == 0 &&
                             fold.order.lanes == 1 && (!direct[0] || columns <= 1);
  folds_whole = is_short && is_one_update && std::ranges::all_of(reducers, &Reducer::fold_whole);
}

BoxGrid FoldBox::Tiles() const {
  Shape kept = extents;
  std::fill(kept.begin() + folded, kept.begin() + columns, 1);
  return {Box::Whole(kept), tile};
}

Index FoldBox::WholeBlocks() const {
  return std::max<Index>(end / block - CeilDiv(first, block), 0);
}

// The last run of folded axes, if the box spans it and each of its elements has a lane of its own.
Indices FoldBox::FindInnerAxes(const Pass& pass, const Box& box) const {
  const Indices& axes = fold.folded_axes;
  const auto gap = std::adjacent_find(
      axes.rbegin(), axes.rend(), [](Index later, Index earlier) { return earlier + 1 != later; });
  if (gap == axes.rend() || fold.order.lanes == 1) return {};
  Indices inner_axes(gap.base() - 1, axes.end());
  const Index run = ElementCount(Pick(pass.extents(), inner_axes));
  if (ElementCount(Pick(box.extents, inner_axes)) < run || fold.order.lanes % run != 0) return {};
  // The lanes of several runs would make a tile take all of the columns.
  const Index row = ElementCount(std::span(box.extents).subspan(gap[1] + 1));
  return fold.order.lanes == run || row <= kTileLanes ? inner_axes : Indices();
}

void FoldBox::ArrangeAxes(const Pass& pass, const Box& box) {
  Indices strides(box.extents.size(), 0);
  Index stride = 1;
  for (auto axis = fold.kept_axes.rbegin(); axis != fold.kept_axes.rend(); ++axis) {
    strides[*axis] = std::exchange(stride, stride * groups.box.extents[*axis]);
  }
  first_group = Dot(box.origin, strides) - Dot(groups.box.origin, strides);

  const Indices inner_axes = FindInnerAxes(pass, box);
  const Indices outer_axes(fold.folded_axes.begin(), fold.folded_axes.end() - inner_axes.size());
  // Short groups are transposed, which makes columns of all of them.
  const bool has_batches = fold.order.kind != FoldOrder::Kind::kShort && !outer_axes.empty();
  const Index columns_from = has_batches ? outer_axes.back() : 0;
  const DimensionIndex rank = Rank(pass.extents());
  const Index inner_from = inner_axes.empty() ? rank : inner_axes[0];
  Indices order;
  const auto append = [&](const Indices& axes, Index from, Index to) {
    for (const Index axis : axes) {
      if (axis >= from && axis < to && box.extents[axis] > 1) order.push_back(axis);
    }
    return Rank(order);
  };
  folded = append(fold.kept_axes, 0, columns_from);
  columns = append(outer_axes, 0, rank);
  inner_begin = append(fold.kept_axes, columns_from, inner_from);
  inner_end = append(inner_axes, 0, rank);
  append(fold.kept_axes, inner_from, rank);

  inner = ElementCount(Pick(box.extents, inner_axes));
  extents = Pick(box.extents, order);
  group_strides = Pick(strides, order);
  for (LoadedPiece& source : sources) source.PickAxes(order);
}

// The first axis of a row that is read where it lies: the last kept axis before any inner ones.
DimensionIndex FoldBox::RowBegin() const { return std::max(inner_begin - 1, columns); }

bool FoldBox::MaskSpansRows() const {
  return fold.masked && fold.order.lanes == 1 && columns < Rank(extents) &&
         sources.back().leading().strides.back() == 0;
}

bool FoldBox::CanReadDirectly(std::size_t number) const {
  const LoadedWindow& window = sources[number].leading();
  const bool is_mask = fold.masked && number + 1 == sources.size();
  const auto takes_it = [&](const Reducer& reducer) { return reducer.input == window.dtype; };
  if (!sources[number].program.empty()) return false;
  if (!is_mask && !std::ranges::all_of(reducers, takes_it)) return false;
  const Indices& strides = window.strides;
  if (folded > 0 && strides[folded - 1] < 0) return false;
  Index row = ElementSize(window.dtype);
  for (DimensionIndex axis = Rank(extents) - 1; axis >= RowBegin(); --axis) {
    if (strides[axis] != row && !(is_mask && MaskSpansRows())) return false;
    row *= extents[axis];
  }
  if (folded == columns) return true;
  return lanes == 1 ? strides[columns - 1] >= 0 : strides[columns - 1] == row;
}

// It is not where an update would be so small that gathering the other axes too is quicker.
bool FoldBox::IsWorthReadingDirectly() const {
  const auto last = [](std::span<const Index> axes) { return axes.empty() ? 1 : axes.back(); };
  const Index row = ElementCount(std::span(extents).subspan(RowBegin()));
  const Index rows = last(Folded(extents));
  const Index update = last(Batches(extents)) * rows * row;
  if (update == ElementCount(extents)) return true;
  return row * lanes >= 8 && update >= 1024 && rows >= lanes;
}

// A tile of narrow elements has more of them, to hide the cost of starting one as well.
Index FoldBox::GatheredElements() const {
  Index widest = 1;
  for (const Reducer& reducer : reducers) {
    widest = std::max<Index>(widest, ElementSize(reducer.input));
  }
  return kTileElements * std::max<Index>(4 / widest, 1);
}

void FoldBox::ChooseTile() {
  Shape bound = extents;
  if (CanReadDirectly(0) && IsWorthReadingDirectly()) {
    for (std::size_t source = 0; source < sources.size(); ++source) {
      direct[source] = CanReadDirectly(source);
    }
    for (DimensionIndex axis = 0; axis < RowBegin(); ++axis) {
      if (axis + 1 != folded && axis + 1 != columns) bound[axis] = 1;
    }
  }
  tile.assign(extents.size(), 1);
  // A tile has all the lanes of its groups. Several lanes make up one row of the kernels only if
  // the tile has all of the columns.
  const DimensionIndex whole_from = lanes > 1 ? columns : inner_begin;
  std::copy(bound.begin() + whole_from, bound.end(), tile.begin() + whole_from);
  Index missing = fold.order.kind == FoldOrder::Kind::kShort ? end - first : kFewestRows * lanes;
  for (DimensionIndex axis = columns - 1; axis >= folded; --axis) {
    tile[axis] = std::min(missing, bound[axis]);
    missing = CeilDiv(missing, tile[axis]);
  }
  const bool all_direct = std::ranges::count(direct, false) == 0;
  tile = GrowTile(tile, bound, sources[0], all_direct ? kDirectTileElements : GatheredElements());
  std::fill(tile.begin() + folded, tile.begin() + columns, 1);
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
  step = PairMatrices::kMostDepth;
}

// Halves the tile until its state is small enough, and there is a task for every thread.
void FoldBox::SplitTile(Index most_lanes, int threads) {
  for (DimensionIndex axis = 0; axis < (lanes > 1 ? folded : inner_begin);) {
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
