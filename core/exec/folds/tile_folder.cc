#include "core/exec/folds/tile_folder.h"

#include <algorithm>
#include <utility>

namespace reaxis {
namespace {

constexpr Index kWide = State::kWidestField;

// The part of a state that holds this reducer's lanes before they are widened.
State LanesOf(const Reducer& reducer, const State& state, Index first_field) {
  return {state.FromField(first_field).data, state.stride, reducer.lane_width};
}

// Calls visit(reducer, the number of its first field).
template <typename Visit>
void ForEachReducer(std::span<const Reducer> reducers, Visit visit) {
  Index field = 0;
  for (const Reducer& reducer : reducers) {
    visit(reducer, field);
    field += reducer.fields;
  }
}

}  // namespace

TileFolder::TileFolder(const FoldBox& box) : box_(box) {
  helpers_.reserve(box.reducers.size());
  for (const Reducer& reducer : box.reducers) {
    helpers_.push_back({Converter(reducer.output, box.fold.results[helpers_.size()].dtype)});
  }
  readers_.reserve(box.sources.size());
  for (const LoadedPiece& source : box.sources) readers_.emplace_back(source);
}

State TileFolder::MakeState(Scratch& scratch, Index lanes) const {
  const Index stride = (RoundUp(lanes, 8) + kStatePadding) * kWide;
  return {scratch.Room(box_.fields * stride), stride};
}

void TileFolder::Visit(Box tile) {
  part_ = tile_ = std::move(tile);
  group_extents_ = tile_.extents;
  std::fill(group_extents_.begin() + box_.inner_begin, group_extents_.begin() + box_.inner_end, 1);
  batches_ = ElementCount(box_.Batches(tile_.extents));
  columns_ = ElementCount(box_.Columns(tile_.extents));
  groups_ = ElementCount(group_extents_);
  lanes_ = MakeState(lane_memory_, batches_ * box_.lanes * columns_);
}

std::optional<State> TileFolder::FoldBlock(Index begin, Index end) {
  const bool is_pairs = box_.fold.order.kind == FoldOrder::Kind::kPairs;
  const std::span<const Index> folded = box_.Folded(box_.extents);
  bool is_new = begin % box_.block == 0;
  if (!is_new) CarryLanes(Direction::kLoad);
  while (begin < end) {
    const Index position = begin - box_.first;
    Index most = std::min(box_.step, end - begin);
    if (box_.direct[0] && !folded.empty()) {
      most = std::min(most, folded.back() - position % folded.back());
    }
    const Index count = RunAt(folded, position, most, part_.origin.data() + box_.folded,
                              part_.extents.data() + box_.folded);
    // An update that reaches every lane starts them itself.
    const bool starts = is_new && !is_pairs && count >= box_.lanes;
    const Operands operands = is_pairs ? Operands() : ReadPart(count);
    ForEachReducer(box_.reducers, [&](const Reducer& reducer, Index field) {
      const State state = LanesOf(reducer, lanes_, field);
      if (is_new && !starts) reducer.start(state, batches_ * box_.lanes * columns_);
      if (is_pairs) return UpdatePairs(begin + count == end);
      UpdateLanes(reducer, state, CastFor(reducer, operands, count), begin, count, starts);
    });
    is_new = false;
    begin += count;
  }
  if (end % box_.block == 0 || end == box_.group_size) return MergeLanes();
  CarryLanes(Direction::kSave);
  return std::nullopt;
}

TileFolder::Operands TileFolder::ReadPart(Index count) {
  Operands read;
  for (std::size_t number = 0; number < readers_.size(); ++number) {
    const LoadedWindow& window = box_.sources[number].leading();
    if (box_.direct[number]) {
      const std::byte* data = window.At(part_.origin);
      read.push_back(
          {.data = data,
           .batch_stride = box_.folded > 0 ? window.strides[box_.folded - 1] : 0,
           .row_stride = box_.folded < box_.columns ? window.strides[box_.columns - 1] : 0,
           .limit = window.data + box_.reaches[number],
           .upcoming = Upcoming(window, data)});
    } else {
      const std::byte* data = readers_[number].Read(part_);
      const Index row = columns_ * ElementSize(box_.sources[number].dtype());
      read.push_back({.data = data,
                      .batch_stride = count * row,
                      .row_stride = row,
                      .limit = data + batches_ * count * row,
                      .upcoming = readers_[number].upcoming(),
                      .is_in_cache = true});
    }
  }
  return read;
}

// The start of the tile's next elements, or else of the next tile.
const std::byte* TileFolder::Upcoming(const LoadedWindow& window, const std::byte* here) const {
  for (const auto& [from, to] :
       {std::pair(box_.folded, box_.columns), std::pair(box_.columns, Rank(box_.extents)),
        std::pair(0, box_.folded)}) {
    for (DimensionIndex axis = to - 1; axis >= from; --axis) {
      if (part_.origin[axis] + part_.extents[axis] < box_.extents[axis]) {
        return here + part_.extents[axis] * window.strides[axis];
      }
      here -= part_.origin[axis] * window.strides[axis];
    }
  }
  return nullptr;
}

// Each operand has `count` elements of a group. One that is read where it lies needs no cast.
TileFolder::Operands TileFolder::CastFor(const Reducer& reducer, Operands operands, Index count) {
  for (std::size_t number = 0; number < (box_.fold.compares ? 2U : 1U); ++number) {
    if (box_.sources[number].dtype() == reducer.input) continue;
    FoldRows::Operand& operand = operands[number];
    operand.data = Cast(number, operand.data, batches_ * count * columns_, reducer.input);
    operand.row_stride = columns_ * ElementSize(reducer.input);
    operand.batch_stride = count * operand.row_stride;
    operand.limit = operand.data + batches_ * operand.batch_stride + kStatePadding * kWide;
  }
  return operands;
}

const std::byte* TileFolder::Cast(std::size_t source, const std::byte* data, Index count,
                                  DType dtype) {
  const DType given = box_.sources[source].dtype();
  if (given == dtype) return data;
  std::byte* cast = casts_[source].Room(count * ElementSize(dtype) + kStatePadding * kWide);
  Converter(given, dtype)(data, cast, count);
  return cast;
}

bool TileFolder::TryFoldWhole() {
  if (!box_.folds_whole || columns_ % kStatePadding != 0) return false;
  std::ranges::copy(box_.Folded(box_.extents), part_.extents.begin() + box_.folded);
  const Operands operands = ReadPart(box_.group_size);
  for (std::size_t result = 0; result < box_.reducers.size(); ++result) {
    const Reducer& reducer = box_.reducers[result];
    const FoldRows rows{.x = CastFor(reducer, operands, box_.group_size)[0],
                        .rows = box_.group_size,
                        .width = columns_};
    const DType dtype = box_.fold.results[result].dtype;
    const bool as_float32 = reducer.output == DType::kFloat64 && dtype == DType::kFloat32;
    std::byte* values = results_.Room(columns_ * ElementSize(dtype));
    std::byte* answers =
        as_float32 || dtype == reducer.output ? values : answers_.Room(columns_ * kWide);
    reducer.fold_whole(rows, reducer.options, as_float32, answers);
    if (answers != values) helpers_[result].result_cast(answers, values, columns_);
    WriteResult(result, values);
  }
  return true;
}

// A row of the kernels has one element for each lane. If the elements start in the middle of one,
// the rest of that row takes an update of its own.
void TileFolder::UpdateLanes(const Reducer& reducer, const State& state, const Operands& operands,
                             Index begin, Index count, bool starts) const {
  const Index lanes = box_.lanes;
  const Index in_block = begin % box_.block;
  for (Index done = 0; done < count;) {
    const Index lane = (in_block + done) % lanes;
    const Index taken = std::min(lanes - lane, count - done);
    const Index left = taken == lanes ? count - done : taken;
    const auto from_here = [&](FoldRows::Operand operand) {
      operand.data += done * operand.row_stride;
      operand.row_stride *= lanes;
      return operand;
    };
    FoldRows rows{.x = from_here(operands[0]),
                  .skip_nan = box_.fold.skip_nan,
                  .starts = starts,
                  .batches = batches_,
                  .rows = left / taken,
                  .width = taken * columns_,
                  .tail = left % taken * columns_,
                  .batch_lanes = lanes * columns_,
                  .first_index = (in_block + done - lane) * box_.inner,
                  .index_step = lanes * box_.inner};
    if (box_.fold.compares) rows.y = from_here(operands[1]);
    if (box_.fold.masked) {
      rows.mask = from_here(operands.back());
      rows.mask_is_by_row = box_.direct.back() && box_.MaskSpansRows();
    }
    reducer.Update(state.From(lane * columns_), rows);
    done += left;
  }
}

// Each tensor is the same all along the other's kept axes.
void TileFolder::UpdatePairs(bool is_last) {
  const Reducer& reducer = box_.reducers[0];
  const auto read = [&](std::size_t source, DimensionIndex skip_from, DimensionIndex skip_to) {
    Box own = part_;
    std::fill(own.extents.begin() + skip_from, own.extents.begin() + skip_to, 1);
    return Cast(source, readers_[source].Read(own), ElementCount(own.extents), reducer.input);
  };
  reducer.update_pairs(
      lanes_, {read(0, box_.columns, Rank(part_.extents)), read(1, 0, box_.folded), batches_,
               ElementCount(box_.Folded(part_.extents)), columns_, is_last});
}

// The lanes are first made the outermost axis, so that each halving is one merge of long vectors
// for all the groups.
State TileFolder::MergeLanes() {
  const Index lanes = box_.lanes * box_.inner;
  const Index last = ElementCount(
      std::span(tile_.extents).subspan(box_.inner > 1 ? box_.inner_end : box_.columns));
  const bool transposes = lanes > 1 && groups_ > last;
  const State merged = transposes ? MakeState(merge_memory_, lanes * groups_) : lanes_;
  Helpers* helpers = helpers_.data();
  ForEachReducer(box_.reducers, [&](const Reducer& reducer, Index first_field) {
    const State state = LanesOf(reducer, merged, first_field);
    if (transposes) {
      const Index width = reducer.lane_width;
      const Index row = columns_ * width;
      const Shape extents = {box_.lanes, box_.inner, batches_, groups_ / batches_ / last, last};
      const Index strides[] = {row, last * width, box_.lanes * row, box_.inner * last * width,
                               width};
      for (Index field = 0; field < reducer.lane_fields; ++field) {
        helpers->transposer.Gather(extents, width, lanes_.FromField(first_field + field).data,
                                   strides, state.FromField(field).data);
      }
    }
    for (Index left = lanes; left > 1;) {
      const Index half = left / 2;
      left -= half;
      reducer.merge_lanes(state, state.From(left * groups_), half * groups_, left);
    }
    if (reducer.widen != nullptr) reducer.widen(state, groups_);
    ++helpers;
  });
  return merged;
}

void TileFolder::CarryLanes(Direction direction) {
  const Index lane_bytes = box_.fields * box_.groups.count * kWide;
  Shape extents = tile_.extents;
  extents.insert(extents.begin() + box_.folded, box_.lanes);
  ForEachReducer(box_.reducers, [&](const Reducer& reducer, Index field) {
    Indices strides = box_.group_strides;
    for (Index& stride : strides) stride *= reducer.lane_width;
    const Index offset = box_.first_group * reducer.lane_width + Dot(tile_.origin, strides);
    Index stride = lane_bytes;
    for (DimensionIndex axis = box_.inner_end - 1; axis >= box_.inner_begin; --axis) {
      strides[axis] = std::exchange(stride, stride * box_.extents[axis]);
    }
    strides.insert(strides.begin() + box_.folded, stride);
    Carry(direction, LanesOf(reducer, lanes_, field), reducer.lane_fields,
          field * box_.groups.count * kWide + offset, extents, std::move(strides));
  });
}

void TileFolder::CarryTotal(Direction direction) {
  Indices strides = box_.group_strides;
  for (Index& stride : strides) stride *= kWide;
  const Index after_lanes = box_.fold.order.lanes * box_.fields * box_.groups.count;
  const Index offset = (after_lanes + box_.first_group) * kWide + Dot(tile_.origin, strides);
  Carry(direction, *total_, box_.fields, offset, group_extents_, std::move(strides));
}

// Copies `fields` fields between a state, which is dense, and what is carried from `offset` on.
void TileFolder::Carry(Direction direction, const State& state, Index fields, Index offset,
                       Shape extents, Indices carried_strides) const {
  std::byte* carried = box_.groups.carried + offset;
  Indices strides = DenseStrides(extents, state.width);
  extents.push_back(fields);
  carried_strides.push_back(box_.groups.count * kWide);
  strides.push_back(state.stride);
  if (direction == Direction::kLoad) {
    CopyStrided(extents, state.width, carried, carried_strides, state.data, strides);
  } else {
    CopyStrided(extents, state.width, state.data, strides, carried, carried_strides);
  }
}

void TileFolder::CopyGroups(const State& from, const State& to) const {
  for (Index field = 0; field < box_.fields; ++field) {
    std::copy_n(from.FromField(field).data, groups_ * kWide, to.FromField(field).data);
  }
}

void TileFolder::BeginTotal() {
  total_.reset();
  if (box_.first < box_.block) return;
  total_ = MakeState(total_memory_, groups_);
  CarryTotal(Direction::kLoad);
}

void TileFolder::AddBlock(const State& block, Index position) {
  if (total_) {
    const Index first_index = (position - position % box_.block) * box_.inner;
    ForEachReducer(box_.reducers, [&](const Reducer& reducer, Index field) {
      reducer.merge_blocks(total_->FromField(field), block.FromField(field), groups_, first_index);
    });
  } else if (box_.group_size <= box_.block) {
    total_ = block;
  } else {
    total_ = MakeState(total_memory_, groups_);
    CopyGroups(block, *total_);
  }
}

void TileFolder::EndTotal() {
  if (box_.end == box_.group_size) {
    Finish();
  } else if (total_) {
    CarryTotal(Direction::kSave);
  }
}

void TileFolder::Finish() {
  // Answers are cast while they are still in L1.
  constexpr Index kAtOnce = 512;
  std::size_t result = 0;
  ForEachReducer(box_.reducers, [&](const Reducer& reducer, Index field) {
    const DType dtype = box_.fold.results[result].dtype;
    const Index width = ElementSize(dtype);
    std::byte* values = results_.Room((groups_ + kStatePadding) * width);
    for (Index done = 0; done < groups_; done += kAtOnce) {
      const Index count = std::min(kAtOnce, groups_ - done);
      std::byte* to = values + done * width;
      std::byte* answers =
          dtype == reducer.output ? to : answers_.Room((count + kStatePadding) * kWide);
      reducer.finish(total_->FromField(field).From(done), count, box_.group_size * box_.inner,
                     reducer.options, answers);
      if (answers != to) helpers_[result].result_cast(answers, to, count);
    }
    WriteResult(result++, values);
  });
}

void TileFolder::WriteResult(std::size_t result, const std::byte* values) {
  const Index width = ElementSize(box_.fold.results[result].dtype);
  Indices strides = box_.group_strides;
  for (Index& stride : strides) stride *= width;
  std::byte* place =
      box_.groups.outputs[result] + box_.first_group * width + Dot(tile_.origin, strides);
  helpers_[result].writer.Scatter(group_extents_, width, values, place, strides, box_.groups.mode);
}

}  // namespace reaxis
