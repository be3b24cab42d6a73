#include "core/exec/folds/label_folder.h"

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "core/kernels/element/converter.h"
#include "core/kernels/gather/gather.h"

namespace reaxis {
namespace {

// A tile, its lists and its sorted copy stay in L2.
constexpr Index kMostTileElements = 32 << 10;
constexpr Index kMostTileRows = 8 << 10;
// A run of this many elements pays for its call of the kernel.
constexpr Index kLongRun = 2048;
// From here on, a label seldom comes twice in a few dozen rows.
constexpr Index kManyLabels = 1024;
constexpr Index kMostMixedColumns = 32;

bool FindsPlaces(const Fold::Result& result) {
  return result.op == FoldOp(ReduceOp::kArgmin) || result.op == FoldOp(ReduceOp::kArgmax);
}

// Calls visit(label, first, end) for each run of one label, but not for -1.
template <typename Visit>
void ForEachRun(std::span<const Index> labels, Visit visit) {
  for (Index first = 0, end = 0; first < std::ssize(labels); first = end) {
    while (end < std::ssize(labels) && labels[end] == labels[first]) ++end;
    if (labels[first] >= 0) visit(labels[first], first, end);
  }
}

}  // namespace

LabelFolder::LabelFolder(const LabelBox& box) : box_(box) {
  readers_.reserve(box.sources.size());
  for (const LoadedPiece& source : box.sources) readers_.emplace_back(source);
}

LabelStates LabelFolder::StatesOf(const LabelTask& task, std::size_t result) {
  return {box_.reducers[result],
          {task.labels, ElementCount(task.columns.extents), box_.fold.skip_nan,
           FindsPlaces(box_.fold.results[result])},
          result == 0 ? task.memory : StatesOf(task, result - 1).end(),
          state_memory_};
}

void LabelFolder::Add(const LabelTask& task, TaskRunner& runner) {
  for (std::size_t result = 0; box_.first_row == 0 && result < box_.reducers.size(); ++result) {
    StatesOf(task, result).Start();
  }
  Box tile = task.columns;
  tile.origin.insert(tile.origin.begin(), box_.rows.size(), 0);
  tile.extents.insert(tile.extents.begin(), box_.rows.size(), 1);
  const Index most = std::min(kMostTileElements / ElementCount(tile.extents), kMostTileRows);
  for (Index done = 0; done < ElementCount(box_.rows) && !runner.Interrupted();) {
    const Index count = RunAt(box_.rows, done, most, tile.origin.data(), tile.extents.data());
    AddTile(task, tile, box_.first_row + done);
    done += count;
  }
}

LabelFolder::Way LabelFolder::ReadLabels(const LabelTask& task, const Box& tile) {
  Box column = tile;
  std::fill(column.extents.begin() + Rank(box_.rows), column.extents.end(), 1);
  const Index rows = ElementCount(column.extents);
  labels_.resize(rows);
  Converter(box_.sources[1].dtype(), DType::kInt64)(
      readers_[1].Read(column), reinterpret_cast<std::byte*>(labels_.data()), rows);
  Index runs = 0;
  Index taken = 0;
  Index previous = -1;
  for (Index& label : labels_) {
    const auto own = static_cast<std::uint64_t>(label) - task.first_label;
    const bool is_taken = own < static_cast<std::uint64_t>(task.labels);
    label = static_cast<Index>(own) | (is_taken ? 0 : -1);
    taken += is_taken;
    runs += is_taken & (label != previous);
    previous = label;
  }
  const Index columns = ElementCount(task.columns.extents);
  if (taken * columns >= runs * kLongRun) return Way::kRuns;
  if (task.labels < kManyLabels) return runs > 2 * task.labels ? Way::kSorted : Way::kRuns;
  return columns <= kMostMixedColumns && taken < 2 * runs ? Way::kMixed : Way::kRuns;
}

void LabelFolder::ChooseRows(Way way, Index labels) {
  const Index rows = std::ssize(labels_);
  chosen_.resize(rows);
  Index count = 0;
  for (Index row = 0; row < rows; ++row) {
    chosen_[count] = row;
    count += labels_[row] >= 0;
  }
  chosen_.resize(count);
  chosen_labels_.resize(count);
  if (way == Way::kSorted) {
    std::vector<Index> starts(labels + 1);
    for (const Index row : chosen_) ++starts[labels_[row] + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    offsets_.resize(count);
    for (const Index row : chosen_) offsets_[starts[labels_[row]]++] = row;
    chosen_.swap(offsets_);
  }
  for (Index place = 0; place < count; ++place) chosen_labels_[place] = labels_[chosen_[place]];
}

const std::byte* LabelFolder::Chosen(const std::byte* rows, Index row_bytes, Scratch& memory) {
  if (rows == nullptr) return nullptr;
  offsets_.resize(chosen_.size());
  std::ranges::transform(chosen_, offsets_.begin(), [&](Index row) { return row * row_bytes; });
  std::byte* const chosen = memory.Room(std::ssize(chosen_) * row_bytes);
  GatherCells(rows, offsets_, row_bytes, chosen, WriteMode::kCached);
  return chosen;
}

void LabelFolder::AddTile(const LabelTask& task, const Box& tile, Index position) {
  Way way = ReadLabels(task, tile);
  if (std::ranges::all_of(labels_, [](Index label) { return label < 0; })) return;
  if (std::ranges::all_of(box_.fold.results, FindsPlaces)) way = Way::kRuns;
  const DType dtype = box_.sources[0].dtype();
  const Index columns = ElementCount(task.columns.extents);
  const DenseRows lying{readers_[0].Read(tile), box_.fold.masked ? readers_[2].Read(tile) : nullptr,
                        std::ssize(labels_)};
  DenseRows chosen{};
  if (way != Way::kRuns) {
    ChooseRows(way, task.labels);
    chosen = {Chosen(lying.x, columns * ElementSize(dtype), x_memory_),
              Chosen(lying.mask, columns, mask_memory_), std::ssize(chosen_)};
  }

  for (std::size_t result = 0; result < box_.reducers.size(); ++result) {
    const bool as_they_lie = way == Way::kRuns || FindsPlaces(box_.fold.results[result]);
    DenseRows rows = as_they_lie ? lying : chosen;
    if (const DType input = box_.reducers[result].input; input != dtype) {
      std::byte* const cast = cast_memory_.Room(rows.count * columns * ElementSize(input));
      Converter(dtype, input)(rows.x, cast, rows.count * columns);
      rows.x = cast;
    }
    LabelStates states = StatesOf(task, result);
    if (way == Way::kMixed && !as_they_lie) {
      states.AddMixed(chosen_labels_, rows, position);
      continue;
    }
    ForEachRun(as_they_lie ? labels_ : chosen_labels_, [&](Index label, Index first, Index end) {
      states.AddRun(label, rows, first, end, position);
    });
  }
}

void LabelFolder::Finish(const LabelTask& task, std::size_t result,
                         const Destination& destination) {
  const Reducer& reducer = box_.reducers[result];
  const DType dtype = box_.fold.results[result].dtype;
  const Index width = ElementSize(dtype);
  const Converter cast(reducer.output, dtype);
  const State totals = StatesOf(task, result).Totals();
  const Index columns = ElementCount(task.columns.extents);
  Shape extents = task.columns.extents;
  extents.insert(extents.begin(), 1);
  for (Index done = 0; done < task.labels; done += extents[0]) {
    extents[0] = std::min(kTileElements / columns, task.labels - done);
    const Index lanes = extents[0] * columns;
    std::byte* const answers = cast_memory_.Room((lanes + kStatePadding) * State::kWidestField);
    std::byte* const values = x_memory_.Room(lanes * width);
    reducer.finish(totals.From(done * columns), lanes, 0, reducer.options, answers);
    cast(answers, values, lanes);
    CopyStrided(extents, width, values, DenseStrides(extents, width),
                destination.data + done * destination.strides[0], destination.strides);
  }
}

}  // namespace reaxis
