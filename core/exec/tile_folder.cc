#include "core/exec/tile_folder.h"

#include <algorithm>
#include <utility>

namespace reaxis {
namespace {

constexpr Index kFieldBytes = sizeof(double);

std::byte* AsBytes(double* fields) { return reinterpret_cast<std::byte*>(fields); }

// Calls visit(reducer, its fields in the state).
template <typename Visit>
void ForEachReducer(std::span<const Reducer> reducers, State state, Visit visit) {
  for (const Reducer& reducer : reducers) {
    visit(reducer, state);
    state.fields += reducer.fields * state.stride;
  }
}

}  // namespace

TileFolder::TileFolder(const FoldBox& box)
    : box_(box), lanes_per_group_(box.fold.order.lanes), writers_(box.reducers.size()) {
  for (const Reducer& reducer : box.reducers) {
    result_casts_.emplace_back(reducer.output, box.fold.results[result_casts_.size()].dtype);
  }
  readers_.reserve(box.sources.size());
  for (const LoadedPiece& source : box.sources) readers_.emplace_back(source);
}

State TileFolder::MakeState(Scratch& scratch, Index lanes) const {
  const Index stride = RoundUp(lanes, 8) + kStatePadding;
  return {scratch.Room<double>(box_.fields * stride), stride};
}

void TileFolder::Visit(Box tile) {
  chunk_ = tile_ = std::move(tile);
  batches_ = ElementCount(box_.Batches(tile_.extents));
  columns_ = ElementCount(box_.Columns(tile_.extents));
  lanes_ = MakeState(lane_memory_, batches_ * lanes_per_group_ * columns_);
}

std::optional<State> TileFolder::FoldBlock(Index begin, Index end) {
  const Index block = box_.fold.order.block;
  ForEachReducer(box_.reducers, lanes_,
                 [&](const Reducer& reducer, State state) { reducer.start(state, state.stride); });
  if (begin % block != 0) Carry(Direction::kLoad, lanes_, 0, lanes_per_group_);

  const std::span<const Index> folded = box_.Folded(box_.extents);
  while (begin < end) {
    const Index position = begin - box_.first;
    Index most = std::min(box_.step, end - begin);
    if (box_.direct[0] && !folded.empty()) {
      most = std::min(most, folded.back() - position % folded.back());
    }
    const Index count = RunAt(folded, position, most, chunk_.origin.data() + box_.folded,
                              chunk_.extents.data() + box_.folded);
    if (box_.fold.order.kind == FoldOrder::Kind::kPairs) {
      UpdatePairs(begin + count == end);
    } else {
      const Operands operands = ReadChunk();
      ForEachReducer(box_.reducers, lanes_, [&](const Reducer& reducer, State state) {
        UpdateLanes(reducer, state, CastFor(reducer, operands, count), begin, count);
      });
    }
    begin += count;
  }
  if (end % block == 0 || end == box_.group_size) return MergeLanes();
  Carry(Direction::kSave, lanes_, 0, lanes_per_group_);
  return std::nullopt;
}

const std::byte* TileFolder::Cast(std::size_t source, const std::byte* data, Index count,
                                  DType dtype) {
  const DType given = box_.sources[source].dtype();
  if (given == dtype) return data;
  std::byte* cast = casts_[source].Room(count * ElementSize(dtype));
  Converter(given, dtype)(data, cast, count);
  return cast;
}

TileFolder::Operands TileFolder::ReadChunk() {
  Operands read;
  for (std::size_t number = 0; number < readers_.size(); ++number) {
    const LoadedWindow& elements = box_.sources[number].leading();
    if (box_.direct[number]) {
      read.push_back({elements.At(chunk_.origin),
                      box_.folded > 0 ? elements.strides[box_.folded - 1] : 0,
                      box_.folded < box_.columns ? elements.strides[box_.columns - 1] : 0});
    } else {
      read.push_back({readers_[number].Read(chunk_)});
    }
  }
  return read;
}

// Completes the operands that were gathered, each with `count` elements of a group.
TileFolder::Operands TileFolder::CastFor(const Reducer& reducer, Operands operands, Index count) {
  const std::size_t tensors = box_.fold.compares ? 2 : 1;
  for (std::size_t number = 0; number < operands.size(); ++number) {
    if (box_.direct[number]) continue;
    const std::byte* data = operands[number].data;
    Index row = columns_;
    if (number < tensors) {
      data = Cast(number, data, batches_ * count * columns_, reducer.input);
      row *= ElementSize(reducer.input);
    }
    operands[number] = {data, count * row, row, readers_[number].upcoming()};
  }
  return operands;
}

bool TileFolder::TryFoldWhole() {
  if (!box_.folds_whole || columns_ % kStatePadding != 0) return false;
  std::ranges::copy(box_.Folded(box_.extents), chunk_.extents.begin() + box_.folded);
  const Operands operands = ReadChunk();
  for (std::size_t result = 0; result < box_.reducers.size(); ++result) {
    const Reducer& reducer = box_.reducers[result];
    const Panel panel{.x = CastFor(reducer, operands, box_.group_size)[0],
                      .rows = box_.group_size,
                      .width = columns_};
    const DType dtype = box_.fold.results[result].dtype;
    const bool as_float32 = reducer.output == DType::kFloat64 && dtype == DType::kFloat32;
    std::byte* values = results_.Room(columns_ * ElementSize(dtype));
    std::byte* answers =
        as_float32 || dtype == reducer.output ? values : answers_.Room(columns_ * kFieldBytes);
    reducer.fold_whole(panel, reducer.options, as_float32, answers);
    if (answers != values) result_casts_[result](answers, values, columns_);
    WriteResult(result, values);
  }
  return true;
}

// A row of the kernel's panel has one element for each lane. The elements may start and end in the
// middle of one, so there are up to three panels.
void TileFolder::UpdateLanes(const Reducer& reducer, State state, const Operands& operands,
                             Index begin, Index count) const {
  const Index lanes = lanes_per_group_;
  for (Index done = 0; done < count;) {
    const Index lane = (begin + done) % lanes;
    const Index taken = std::min(lanes - lane, count - done);
    const auto from_here = [&](const Panel::Operand& operand) {
      return Panel::Operand{operand.data + done * operand.row_stride, operand.batch_stride,
                            lanes * operand.row_stride, operand.upcoming};
    };
    Panel panel{.x = from_here(operands[0]),
                .skip_nan = box_.fold.skip_nan,
                .batches = batches_,
                .rows = taken == lanes ? (count - done) / lanes : 1,
                .width = taken * columns_,
                .batch_lanes = lanes * columns_,
                .first_index = begin + done - lane,
                .index_step = lanes};
    if (box_.fold.compares) panel.y = from_here(operands[1]);
    if (box_.fold.masked) {
      panel.mask = from_here(operands.back());
      panel.mask_is_by_row = box_.direct.back() && box_.MaskSpansRows();
    }
    reducer.update(state.From(lane * columns_), panel);
    done += panel.rows * taken;
  }
}

// Each tensor is the same all along the other's kept axes.
void TileFolder::UpdatePairs(bool is_last) {
  const Reducer& reducer = box_.reducers[0];
  const auto read = [&](std::size_t source, DimensionIndex skip_from, DimensionIndex skip_to) {
    Box part = chunk_;
    std::fill(part.extents.begin() + skip_from, part.extents.begin() + skip_to, 1);
    return Cast(source, readers_[source].Read(part), ElementCount(part.extents), reducer.input);
  };
  reducer.update_pairs(
      lanes_, {read(0, box_.columns, Rank(chunk_.extents)), read(1, 0, box_.folded), batches_,
               ElementCount(box_.Folded(chunk_.extents)), columns_, is_last});
}

void TileFolder::Merge(State state, State later, Index lanes, Index index_shift) const {
  ForEachReducer(box_.reducers, state, [&](const Reducer& reducer, State own) {
    reducer.merge(own, later, lanes, index_shift);
    later.fields += reducer.fields * later.stride;
  });
}

// With the lanes outermost, each halving is one merge of long vectors for all the groups.
State TileFolder::MergeLanes() {
  const Index lanes = lanes_per_group_;
  const Index groups = batches_ * columns_;
  State state = lanes_;
  if (lanes > 1 && batches_ > 1) {
    state = MakeState(merge_memory_, lanes * groups);
    const Index row = columns_ * kFieldBytes;
    const Index field = state.stride * kFieldBytes;
    CopyStrided({box_.fields, lanes, batches_}, row, AsBytes(lanes_.fields),
                Indices{field, row, lanes * row}, AsBytes(state.fields),
                Indices{field, batches_ * row, row});
  }
  for (Index half = lanes / 2; half > 0; half /= 2) {
    Merge(state, state.From(half * groups), half * groups, half);
  }
  return state;
}

void TileFolder::Carry(Direction direction, State state, Index first_lane, Index lanes) {
  const Index field = box_.groups.count * kFieldBytes;
  const DimensionIndex lane_axis = box_.folded;
  Shape extents = tile_.extents;
  Indices carried_strides = box_.group_strides;
  for (Index& stride : carried_strides) stride *= kFieldBytes;
  std::byte* carried = AsBytes(box_.groups.carried + box_.first_group) +
                       first_lane * box_.fields * field + Dot(tile_.origin, carried_strides);
  extents.insert(extents.begin() + lane_axis, lanes);
  carried_strides.insert(carried_strides.begin() + lane_axis, box_.fields * field);
  Indices strides = DenseStrides(extents, kFieldBytes);
  extents.push_back(box_.fields);
  carried_strides.push_back(field);
  strides.push_back(state.stride * kFieldBytes);
  if (direction == Direction::kLoad) {
    CopyStrided(extents, kFieldBytes, carried, carried_strides, AsBytes(state.fields), strides);
  } else {
    CopyStrided(extents, kFieldBytes, AsBytes(state.fields), strides, carried, carried_strides);
  }
}

void TileFolder::CopyGroups(State from, State to) const {
  for (Index field = 0; field < box_.fields; ++field) {
    std::copy_n(from.fields + field * from.stride, batches_ * columns_,
                to.fields + field * to.stride);
  }
}

void TileFolder::BeginTotal() {
  total_.reset();
  if (box_.first < box_.fold.order.block) return;
  total_ = MakeState(total_memory_, batches_ * columns_);
  Carry(Direction::kLoad, *total_, lanes_per_group_, 1);
}

void TileFolder::AddBlock(State block) {
  if (total_) {
    Merge(*total_, block, batches_ * columns_, 0);
  } else if (box_.group_size <= box_.fold.order.block) {
    total_ = block;
  } else {
    total_ = MakeState(total_memory_, batches_ * columns_);
    CopyGroups(block, *total_);
  }
}

void TileFolder::EndTotal() {
  if (box_.end == box_.group_size) {
    Finish();
  } else if (total_) {
    Carry(Direction::kSave, *total_, lanes_per_group_, 1);
  }
}

void TileFolder::Finish() {
  // Answers are cast while they are still in L1.
  constexpr Index kChunk = 512;
  const Index groups = batches_ * columns_;
  std::size_t result = 0;
  ForEachReducer(box_.reducers, *total_, [&](const Reducer& reducer, State state) {
    const DType dtype = box_.fold.results[result].dtype;
    const Index width = ElementSize(dtype);
    std::byte* values = results_.Room((groups + kStatePadding) * width);
    for (Index done = 0; done < groups; done += kChunk) {
      const Index count = std::min(kChunk, groups - done);
      std::byte* to = values + done * width;
      std::byte* answers =
          dtype == reducer.output ? to : answers_.Room((count + kStatePadding) * kFieldBytes);
      reducer.finish(state.From(done), count, box_.group_size, reducer.options, answers);
      if (answers != to) result_casts_[result](answers, to, count);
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
  writers_[result].Scatter(tile_.extents, width, values, place, strides, box_.groups.mode);
}

}  // namespace reaxis
