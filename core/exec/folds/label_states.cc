#include "core/exec/folds/label_states.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/plan/boxes/labels.h"

namespace reaxis {
namespace {

static_assert(LabelTiling::kPadding >= kStatePadding);

// As in any other fold, so that the same bounds on the error hold.
constexpr Index kBlockRows = 2048;
// The states of a batch stay in L1.
constexpr Index kBatchLanes = 512;

// Spelling out the sizes of a single lane spares it a call.
void CopyLanes(const std::byte* from, std::byte* to, Index bytes) {
  if (bytes == 8) {
    std::memcpy(to, from, 8);
  } else if (bytes == 4) {
    std::memcpy(to, from, 4);
  } else {
    std::memcpy(to, from, bytes);
  }
}

void CopyFields(const State& from, const State& to, Index fields, Index lanes) {
  for (Index field = 0; field < fields; ++field) {
    CopyLanes(from.FromField(field).data, to.FromField(field).data, lanes * from.width);
  }
}

State Widened(const Reducer& reducer, const State& state, Index lanes) {
  if (reducer.widen != nullptr) reducer.widen(state, lanes);
  return {state.data, state.stride};
}

}  // namespace

LabelStates::LabelStates(const Reducer& reducer, const Options& options, std::byte* memory,
                         Scratch& scratch)
    : reducer_(reducer), options_(options), scratch_(scratch) {
  static_assert(sizeof(Note) == LabelTiling::kNoteBytes);
  const Index stride =
      (options.labels * options.columns + LabelTiling::kPadding) * State::kWidestField;
  blocks_ = {memory, stride, reducer.lane_width};
  totals_ = {memory + reducer.fields * stride, stride};
  notes_ = reinterpret_cast<Note*>(memory + 2 * reducer.fields * stride);
}

void LabelStates::Start() {
  const Index lanes = options_.labels * options_.columns;
  const State empty{totals_.data, totals_.stride, reducer_.lane_width};
  reducer_.start(empty, lanes);
  Widened(reducer_, empty, lanes);
  reducer_.start(blocks_, lanes);
  std::fill_n(notes_, options_.labels, Note{0, -1});
}

State LabelStates::Spare(Index lanes) {
  const Index stride = (lanes + kStatePadding) * State::kWidestField;
  return {scratch_.Room(reducer_.fields * stride), stride, reducer_.lane_width};
}

// `count` rows of `width` lanes, from the start of row `first`.
FoldRows LabelStates::RowsAt(const DenseRows& rows, Index first, Index count, Index width) const {
  const auto operand = [&](const std::byte* data, Index size) -> FoldRows::Operand {
    if (data == nullptr) return {};
    return {.data = data + first * options_.columns * size,
            .row_stride = width * size,
            .limit = data + rows.count * options_.columns * size,
            .is_in_cache = true};
  };
  // The kernels take a masked reducer without a mask for one that skips NaN.
  static constexpr std::byte kKeepsAll[] = {std::byte{1}};
  const bool keeps_all = rows.mask == nullptr && !options_.skip_nan;
  return {.x = operand(rows.x, ElementSize(reducer_.input)),
          .mask = keeps_all ? FoldRows::Operand{.data = kKeepsAll, .limit = kKeepsAll + 1}
                            : operand(rows.mask, 1),
          .mask_is_by_row = keeps_all,
          .skip_nan = options_.skip_nan,
          .rows = count,
          .width = width};
}

void LabelStates::AddRun(Index label, const DenseRows& rows, Index first, Index end,
                         Index position) {
  Index& block = notes_[label].block;
  while (first < end) {
    // The kernels number the elements of a block in few bits, so for them blocks go by position.
    const Index place = options_.finds_places ? position + first - block : block;
    const Index room = (options_.finds_places ? kLargestBlock : kBlockRows) - place;
    if (room <= 0) {
      EndBlock(label);
      block = options_.finds_places ? position + first : 0;
      continue;
    }
    FoldRows update = RowsAt(rows, first, std::min(room, end - first), options_.columns);
    update.first_index = place;
    reducer_.Update(blocks_.From(label * options_.columns), update);
    first += update.rows;
    if (!options_.finds_places) block += update.rows;
  }
}

// A batch is consecutive rows whose labels all differ, so that they are one wide row for their
// states.
void LabelStates::AddMixed(std::span<const Index> labels, const DenseRows& rows, Index position) {
  constexpr Index kPrefetchedRows = 24;
  const Index most = std::max<Index>(kBatchLanes / options_.columns, 1);
  for (Index first = 0, end = 0; first < rows.count; first = end) {
    for (; end < std::min(rows.count, first + most); ++end) {
      __builtin_prefetch(notes_ + labels[std::min(end + kPrefetchedRows, rows.count - 1)]);
      Note& note = notes_[labels[end]];
      if (note.batch == position + first) break;
      if (note.block == kBlockRows) {
        EndBlock(labels[end]);
        note.block = 0;
      }
      note = {note.block + 1, position + first};
    }
    AddBatch(labels.subspan(first, end - first),
             RowsAt(rows, first, 1, (end - first) * options_.columns));
  }
}

void LabelStates::AddBatch(std::span<const Index> labels, const FoldRows& row) {
  const State batch = Spare(row.width);
  const Index bytes = options_.columns * batch.width;
  for (Index field = 0; field < reducer_.lane_fields; ++field) {
    const std::byte* const home = blocks_.FromField(field).data;
    std::byte* to = batch.FromField(field).data;
    for (const Index label : labels) {
      CopyLanes(home + label * bytes, std::exchange(to, to + bytes), bytes);
    }
  }
  reducer_.Update(batch, row);
  for (Index field = 0; field < reducer_.lane_fields; ++field) {
    std::byte* const home = blocks_.FromField(field).data;
    const std::byte* from = batch.FromField(field).data;
    for (const Index label : labels) {
      CopyLanes(std::exchange(from, from + bytes), home + label * bytes, bytes);
    }
  }
}

// Widening and starting spoil the lanes that follow, so both are done on a copy.
void LabelStates::EndBlock(Index label) {
  const Index columns = options_.columns;
  const State block = blocks_.From(label * columns);
  const State copy = Spare(columns);
  CopyFields(block, copy, reducer_.lane_fields, columns);
  reducer_.merge_blocks(totals_.From(label * columns), Widened(reducer_, copy, columns), columns,
                        options_.finds_places ? notes_[label].block : 0);
  reducer_.start(copy, columns);
  CopyFields(copy, block, reducer_.lane_fields, columns);
}

State LabelStates::Totals() {
  for (Index label = 0; options_.finds_places && label < options_.labels; ++label) {
    if (notes_[label].block > 0) EndBlock(label);
  }
  const Index lanes = options_.labels * options_.columns;
  reducer_.merge_blocks(totals_, Widened(reducer_, blocks_, lanes), lanes, 0);
  return totals_;
}

}  // namespace reaxis
