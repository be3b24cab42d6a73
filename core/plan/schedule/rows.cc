#include "core/plan/schedule/rows.h"

#include <algorithm>
#include <utility>

#include "core/plan/boxes/order.h"
#include "core/plan/boxes/rows.h"

namespace reaxis {
namespace {

// Each stage has buffers on every thread, and looking further would make planning quadratic.
constexpr std::size_t kMostStages = 12;
constexpr std::size_t kMostPassesSearched = 32;

// The axis of a row-major array along which a stride moves, and by how many positions.
struct AxisStep {
  DimensionIndex axis;
  Index positions;
};

std::optional<AxisStep> FindStep(const Shape& extents, Index width, Index stride) {
  const Indices strides = DenseStrides(extents, width);
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (extents[axis] == 1 || stride < strides[axis]) continue;
    if (stride % strides[axis] != 0) break;
    return AxisStep{axis, stride / strides[axis]};
  }
  return std::nullopt;
}

// The groups of a pass that reads `written` through this window. Nothing unless the window takes
// every group, each along with none but its own elements.
std::optional<GroupedShape> GroupsSeenThrough(const Window& window, const Shape& extents,
                                              const GroupedShape& written) {
  if (window.offset != 0) return std::nullopt;
  GroupedShape read{extents, Indices(extents.size(), 0)};
  Indices reach(written.extents.size(), 0);
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (window.strides[axis] == 0) continue;
    const auto step = FindStep(written.extents, ElementSize(window.dtype), window.strides[axis]);
    if (!step) return std::nullopt;
    reach[step->axis] += step->positions * (extents[axis] - 1);
    if (reach[step->axis] >= written.extents[step->axis]) return std::nullopt;
    read.places[axis] = step->positions * written.places[step->axis];
  }
  if (read.groups() != written.groups()) return std::nullopt;
  return read;
}

bool FitsInCache(const Pass& pass) {
  const OrderPlan& order = pass.order();
  const Index length = order.written.length;
  if (length > kLargestScratch) return false;
  const DType dtype = pass.views[0].dtype;
  Index bytes = length * ElementSize(dtype);
  for (const DType result : ResultTypes(order.ordering, dtype)) {
    bytes += order.written.keep * ElementSize(result);
  }
  return bytes < kLargestScratch &&
         OrderWorkspace(order.ordering, dtype, length).size() <= kLargestUncountedWorkspace;
}

bool CanBeStage(const Pass& pass) {
  const auto is_one_piece = [](const View& view) { return view.pieces.size() == 1; };
  if (pass.is_by_labels()) return false;
  if (pass.views.empty() || !std::ranges::all_of(pass.views, is_one_piece)) return false;
  if (pass.is_over_pairs()) return false;
  if (pass.is<OrderPlan>()) return FitsInCache(pass);
  return pass.is<FoldPlan>() ? pass.fold().order.kind != FoldOrder::Kind::kPairs
                             : pass.is<PlainCopy>();
}

Stage MakeStage(const Pass& pass, GroupedShape read) {
  const GroupedShape written =
      pass.is<FoldPlan>()    ? GroupedShape{{read.groups()}, {1}}
      : pass.is<OrderPlan>() ? GroupedShape{{read.groups(), pass.order().written.keep}, {1, 0}}
                             : read;
  return {pass, std::move(read), decltype(Stage::written)(pass.targets.size(), written)};
}

// Of a fold or an order pass.
GroupedShape OwnGroups(const Pass& pass) {
  return GroupedShape::Keeping(pass.extents(), pass.is<FoldPlan>()
                                                   ? pass.fold().kept_axes
                                                   : AllAxes(pass.order().group_axes));
}

// The stage's shape for the store and the width of its elements, if one of the stages writes it.
std::optional<std::pair<const GroupedShape*, Index>> FindWritten(std::span<const Stage> stages,
                                                                 StoreId store) {
  for (const Stage& stage : stages) {
    const auto& targets = stage.pass.targets;
    const std::size_t target = std::ranges::find(targets, store) - targets.begin();
    if (target == targets.size()) continue;
    return std::pair(&stage.written[target], ElementSize(stage.pass.target_dtype(target)));
  }
  return std::nullopt;
}

// A copy merges the axes that it can, so one of them may run through several rows that a stage
// writes. This splits such an axis again.
void SplitAtRows(std::span<const Stage> stages, View& view) {
  for (std::size_t number = 0; number < view.pieces[0].windows.size(); ++number) {
    const Window& window = view.pieces[0].windows[number];
    const auto written = FindWritten(stages, window.store);
    if (!written || written->first->extents.empty()) continue;
    const Index row = written->first->extents.back();
    const auto axis = std::ranges::find(window.strides, written->second) - window.strides.begin();
    if (axis == Rank(view.extents) || row == 1) continue;
    Shape shape = view.extents;
    if (shape[axis] == row || shape[axis] % row != 0) continue;
    shape[axis] /= row;
    shape.insert(shape.begin() + axis + 1, row);
    SplitToMatch(view, shape);
  }
}

// The pass as the next stage, if it works group by group on what the stages make or read.
std::optional<Stage> TryStage(std::span<const Stage> stages, const Pass& given) {
  if (!CanBeStage(given)) return std::nullopt;
  Pass pass = given;
  if (pass.is<PlainCopy>()) SplitAtRows(stages, pass.views[0]);
  std::optional<GroupedShape> read;
  if (!pass.is<PlainCopy>()) read = OwnGroups(pass);
  bool agrees = true;
  bool is_related = false;
  ForEachWindowOf(pass, [&](const Window& window) {
    const auto written = FindWritten(stages, window.store);
    if (!written) return;
    const auto seen = GroupsSeenThrough(window, pass.extents(), *written->first);
    if (!read) read = seen;
    agrees = agrees && seen && seen->places == read->places &&
             written->second == ElementSize(window.dtype);
    is_related = true;
  });
  // A mean and a variance of the same rows read nothing of each other.
  const Stage& first = stages[0];
  const bool is_sibling =
      !pass.is<PlainCopy>() && read->extents == first.read.extents &&
      read->places == first.read.places &&
      pass.views[0].pieces[0].leading() == first.pass.views[0].pieces[0].leading();
  if (!agrees || !(is_related || is_sibling)) return std::nullopt;
  return MakeStage(pass, *std::move(read));
}

// The coarsest array of groups whose axes no stage has to cut, if there is one.
std::optional<Shape> CommonGroups(std::span<const Stage> stages) {
  Indices places = {1, stages[0].read.groups()};
  for (const Stage& stage : stages) {
    for (const Index place : stage.read.places) {
      if (place != 0 && std::ranges::count(places, place) == 0) places.push_back(place);
    }
  }
  std::ranges::sort(places, std::greater());
  Shape groups;
  for (std::size_t digit = 0; digit + 1 < places.size(); ++digit) {
    if (places[digit] % places[digit + 1] != 0) return std::nullopt;
    groups.push_back(places[digit] / places[digit + 1]);
  }
  return groups;
}

bool ReadsAny(const Pass& pass, std::span<const StoreId> stores) {
  return std::ranges::any_of(stores, [&](StoreId store) { return Reads(pass, store); });
}

// Sorts what the stages write into scratch and targets. Fails if a store would have to be both.
bool SortTargets(RowsCandidate& candidate, std::span<const Pass> later) {
  candidate.scratch.clear();
  candidate.pass.targets.clear();
  for (const Stage& stage : candidate.pass.rows().stages) {
    for (const StoreId target : stage.pass.targets) {
      if (!Reads(candidate.pass, target)) {
        candidate.pass.targets.push_back(target);
        continue;
      }
      for (std::size_t place = 0; place < later.size(); ++place) {
        const bool is_member = std::ranges::binary_search(candidate.members, place);
        if (!is_member && Reads(later[place], target)) return false;
      }
      candidate.scratch.push_back(target);
    }
  }
  return true;
}

}  // namespace

void HoistPreparation(const Plan& plan, std::span<Pass> passes) {
  if (passes[0].is<PlainCopy>() || !CanBeStage(passes[0])) return;
  std::vector<StoreId> unavailable;
  for (std::size_t place = 0; place < std::min(passes.size(), kMostPassesSearched); ++place) {
    Pass& pass = passes[place];
    if (pass.views.empty()) continue;
    const bool prepares = pass.is<PlainCopy>() &&
                          plan.stores[pass.targets[0]].role == StorePlan::Role::kTemporary &&
                          ElementCount(pass.extents()) < ElementCount(passes[0].extents());
    if (prepares && !ReadsAny(pass, unavailable)) {
      std::ranges::rotate(passes.first(place + 1), passes.begin() + place);
      return;
    }
    unavailable.insert(unavailable.end(), pass.targets.begin(), pass.targets.end());
  }
}

std::optional<RowsCandidate> FindRows(const Plan& plan, const Pass& first,
                                      std::span<const Pass> later,
                                      absl::FunctionRef<bool(Pass&)> choose_box) {
  if (first.is<PlainCopy>() || !CanBeStage(first)) return std::nullopt;
  RowsCandidate candidate{.pass = {.kind = RowsPlan{}}};
  RowsPlan& rows = candidate.pass.rows();
  rows.stages.push_back(MakeStage(first, OwnGroups(first)));

  // A stage runs ahead of the passes that are passed over, so it cannot read what they make.
  std::vector<StoreId> unavailable;
  const std::size_t searched = std::min(later.size(), kMostPassesSearched);
  for (std::size_t place = 0; place < searched && rows.stages.size() < kMostStages; ++place) {
    const Pass& pass = later[place];
    const bool waits = ReadsAny(pass, unavailable);
    if (std::optional<Stage> stage = waits ? std::nullopt : TryStage(rows.stages, pass)) {
      rows.stages.push_back(*std::move(stage));
      candidate.members.push_back(place);
    } else {
      unavailable.insert(unavailable.end(), pass.targets.begin(), pass.targets.end());
    }
  }

  // A fold alone is better off in a pass of its own.
  const std::size_t fewest = first.is<FoldPlan>() ? 2 : 1;
  for (; rows.stages.size() >= fewest; rows.stages.pop_back()) {
    candidate.members.resize(rows.stages.size() - 1);
    // A last stage with one element for each group would save no reading.
    const GroupedShape& last = rows.stages.back().read;
    if (rows.stages.size() > 1 && ElementCount(last.extents) == last.groups()) continue;
    const std::optional<Shape> groups = CommonGroups(rows.stages);
    if (!groups || !SortTargets(candidate, later)) continue;
    rows.groups = *groups;
    if (ChooseRowsTile(plan, candidate.scratch, rows) && choose_box(candidate.pass)) {
      return candidate;
    }
  }
  return std::nullopt;
}

void AdoptScratch(Plan& plan, RowsCandidate& candidate) {
  const RowsPlan& rows = candidate.pass.rows();
  for (const StoreId store : candidate.scratch) {
    const auto [written, width] = *FindWritten(rows.stages, store);
    const Shape& whole = written->extents;
    const Shape tile = written->Part(0, ElementCount(rows.tile)).extents;
    plan.stores[store] = {StorePlan::Role::kScratch, Access::kMemory, ElementCount(tile) * width};
    const Indices strides = DenseStrides(tile, width);
    ForEachWindowOf(candidate.pass, [&](Window& window) {
      if (window.store != store) return;
      for (Index& stride : window.strides) {
        const auto step = FindStep(whole, ElementSize(window.dtype), stride);
        if (step) stride = step->positions * strides[step->axis];
      }
    });
  }
}

}  // namespace reaxis
