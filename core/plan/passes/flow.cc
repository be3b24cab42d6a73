#include "core/plan/passes/flow.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>
#include <variant>

#include "core/base/status.h"

namespace reaxis {
namespace {

bool TryAlign(std::span<View* const> views, const Shape& shape) {
  View& first = *views[0];
  if (!SplitToMatch(first, shape)) return false;
  for (const View* other : views.subspan(1)) {
    if (!SplitToMatch(first, other->extents)) return false;
  }
  return std::ranges::all_of(views.subspan(1),
                             [&](View* other) { return SplitToMatch(*other, first.extents); });
}

// Leaves a view of one axis, which can be split to match any shape.
void Flatten(Plan& plan, View& view) {
  plan.passes.push_back(Materialize(plan, view, /*keep_broadcasts=*/false));
  MergeAllAxes(view);
}

// Aligns the flow's view and returns FirstViewAxes.
Indices AlignFlow(Plan& plan, Flow& flow) {
  if (flow.view.extents != flow.shape) Align(plan, std::array{&flow.view}, flow.shape);
  return FirstViewAxes(flow.view, flow.shape);
}

// Selects along the one axis that view axes [first, end) make. The positions must be a box in
// those: outer axes at one position, one axis cut, inner axes whole. If not, nothing changes.
bool TrySelect(View& view, DimensionIndex first, DimensionIndex end, const Select& select) {
  const Shape extents(view.extents.begin() + first, view.extents.begin() + end);
  const Indices strides = DenseStrides(extents, 1);
  const Index last = select.start + (select.count - 1) * select.step;
  const auto takes_whole_rows = [&](Index row) {
    return row == 1 || (std::abs(select.step) == 1 && select.count % row == 0 &&
                        std::min(select.start, last) % row == 0);
  };
  DimensionIndex cut = 0;
  for (; !takes_whole_rows(strides[cut]); ++cut) {
    if (select.start / strides[cut] != last / strides[cut]) return false;
  }
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    const Index count = axis < cut ? 1 : axis == cut ? select.count / strides[cut] : extents[axis];
    SelectPositions(view, first + axis, select.start / strides[axis] % extents[axis], select.step,
                    count);
  }
  return true;
}

// Merges the first two axes, of which the second repeats, by making a piece of each position of the
// first. It does so only where storing them would write out the whole tensor.
bool TryCuttingIntoBands(const Plan& plan, View& view) {
  // A smaller band costs more to start than to write out.
  constexpr Index kSmallestBand = 16 << 10;
  // The steps that follow add windows and instructions to each piece.
  constexpr Index kGrowth = 3;
  const Index bands = view.extents[0];
  if (view.pieces.size() > 1 || ElementCount(view.extents) / bands < kSmallestBand ||
      bands > LargestView(plan) / (kGrowth * Index{sizeof(Piece)})) {
    return false;
  }
  for (DimensionIndex axis = 1; axis < Rank(view.extents); ++axis) {
    if (IsBroadcast(view, axis) != (axis == 1)) return false;
  }
  std::vector<Piece> pieces;
  pieces.reserve(bands);
  for (Index band = 0; band < bands; ++band) {
    View part = view;
    SelectPositions(part, 0, band, 1, 1);
    pieces.emplace_back(std::move(part.pieces[0])).region.origin[0] = band;
  }
  view.pieces = std::move(pieces);
  MergeAxes(view, 0);
  return true;
}

class Editor {
 public:
  Editor(Plan& plan, Flow& flow) : plan_(plan), flow_(flow), view_(flow.view) {}

  void operator()(const Transpose& edit) {
    if (!flow_.empty()) {
      const Indices first = AlignFlow(plan_, flow_);
      Indices order;
      for (const Index axis : edit.axes) {
        for (Index part = first[axis]; part < first[axis + 1]; ++part) order.push_back(part);
      }
      PickAxes(view_, order);
    }
    flow_.shape = Pick(flow_.shape, edit.axes);
  }

  void operator()(const Reshape& edit) { flow_.shape = edit.shape; }

  void operator()(const Select& edit) {
    const bool keeps_all = edit.count == flow_.shape[edit.axis] && edit.step == 1;
    if (!flow_.empty() && edit.count > 0 && !keeps_all) {
      MergeAllAxes(view_);
      if (!AlignAndSelect(edit)) {
        MakeOneAxis(edit.axis);
        REAXIS_CHECK(AlignAndSelect(edit));
      }
      DropUnitAxes(view_);
    }
    flow_.shape[edit.axis] = edit.count;
  }

  void operator()(const Broadcast& edit) {
    if (ElementCount(edit.shape) > 0) {
      const Indices first = AlignFlow(plan_, flow_);
      for (DimensionIndex axis = Rank(edit.shape) - 1; axis >= 0; --axis) {
        if (edit.shape[axis] != flow_.shape[axis]) InsertAxis(view_, first[axis], edit.shape[axis]);
      }
    }
    flow_.shape = edit.shape;
  }

 private:
  bool AlignAndSelect(const Select& edit) {
    const Indices first = AlignFlow(plan_, flow_);
    return TrySelect(view_, first[edit.axis], first[edit.axis + 1], edit);
  }

  // Makes one axis of those of the view that an axis of the flow is made of. What the other axes
  // repeat is not written out, so scales for blocks stay small when the last block is ragged.
  void MakeOneAxis(DimensionIndex axis) {
    const Indices first = AlignFlow(plan_, flow_);
    if (axis == 0 && first[1] == 2 && TryCuttingIntoBands(plan_, view_)) return;
    Indices parts;
    for (Index part = first[axis]; part < first[axis + 1]; ++part) parts.push_back(part);
    plan_.passes.push_back(MaterializeAxes(plan_, view_, parts));
    MergeAllAxes(view_);
  }

  Plan& plan_;
  Flow& flow_;
  View& view_;
};

// Gives the view exactly the axes of the flow, those of extent 1 too.
void UseLogicalAxes(Plan& plan, Flow& flow) {
  MergeAllAxes(flow.view);
  const auto is_unit = [](Index extent) { return extent == 1; };
  const auto rank = std::ssize(flow.shape) - std::ranges::count_if(flow.shape, is_unit);
  if (!SplitToMatch(flow.view, flow.shape) || Rank(flow.view.extents) != rank) {
    Flatten(plan, flow.view);
    AlignFlow(plan, flow);
  }
  for (DimensionIndex axis = 0; axis < Rank(flow.shape); ++axis) {
    if (is_unit(flow.shape[axis])) InsertAxis(flow.view, axis, 1);
  }
}

}  // namespace

Index LargestView(const Plan& plan) {
  // A plan that has grown large goes on with the least that still fuses a few steps.
  constexpr Index kRoomyPlan = 512 << 10;
  if (plan.cost.plan_bytes > kRoomyPlan) return 8 << 10;
  // Stacking a thousand inputs takes a piece for each, and a cast of them should still be fused.
  const auto is_input = [](const StorePlan& store) {
    return store.role == StorePlan::Role::kInput;
  };
  const Index inputs = std::ranges::partition_point(plan.stores, is_input) - plan.stores.begin();
  return (128 + 2 * inputs) << 10;
}

StoreId AddTemporary(Plan& plan, Index size) {
  plan.stores.push_back({StorePlan::Role::kTemporary, Access::kMemory, size});
  return static_cast<StoreId>(plan.stores.size()) - 1;
}

StoreId AddConstant(Plan& plan, std::span<const std::byte> bytes) {
  plan.stores.push_back({.role = StorePlan::Role::kConstant,
                         .access = Access::kMemory,
                         .size = std::ssize(bytes),
                         .bytes = {bytes.begin(), bytes.end()}});
  return static_cast<StoreId>(plan.stores.size()) - 1;
}

Pass Materialize(Plan& plan, View& view, bool keep_broadcasts) {
  return MaterializeAxes(plan, view, keep_broadcasts ? Indices() : AllAxes(Rank(view.extents)));
}

Pass MaterializeAxes(Plan& plan, View& view, const Indices& axes) {
  const Shape extents = view.extents;
  Indices written;
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (std::ranges::binary_search(axes, axis) || !IsBroadcast(view, axis)) written.push_back(axis);
  }
  PickAxes(view, written);
  const StoreId store = AddTemporary(plan, DataBytes({view.dtype, view.extents}));

  Pass pass{.targets = {store}};
  pass.views.push_back(std::exchange(view, View::Dense(store, view.dtype, view.extents)));
  MergeAllAxes(pass.views[0]);
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (!std::ranges::binary_search(written, axis)) InsertAxis(view, axis, extents[axis]);
  }
  return pass;
}

void Align(Plan& plan, std::span<View* const> views, const Shape& shape) {
  const auto merge_and_align = [&] {
    for (View* view : views) MergeAllAxes(*view);
    return TryAlign(views, shape);
  };
  if (TryAlign(views, shape) || merge_and_align()) return;
  for (const bool keep_broadcasts : {true, false}) {
    // A view that does not fit the shape even alone is the first to blame.
    for (const bool only_misfits : {true, false}) {
      for (View* view : views) {
        if (IsVerbatim(*view) || (only_misfits && SplitToMatch(*view, shape))) continue;
        plan.passes.push_back(Materialize(plan, *view, keep_broadcasts));
        if (merge_and_align()) return;
      }
    }
  }
  REAXIS_CHECK(merge_and_align());
}

Indices FirstViewAxes(const View& view, const Shape& shape) {
  Indices first = {0};
  Index axis = 0;
  for (const Index extent : shape) {
    for (Index covered = 1; covered < extent;) covered *= view.extents[axis++];
    first.push_back(axis);
  }
  return first;
}

DimensionIndex IsolateAxis(Plan& plan, Flow& flow, DimensionIndex axis) {
  View& view = flow.view;
  MergeAllAxes(view);
  const auto is_isolated = [&] {
    if (!SplitToMatch(view, flow.shape)) return false;
    const Indices first = FirstViewAxes(view, flow.shape);
    return first[axis + 1] - first[axis] <= 1;
  };
  if (!is_isolated()) {
    Flatten(plan, view);
    REAXIS_CHECK(is_isolated());
  }
  const auto place = static_cast<DimensionIndex>(FirstViewAxes(view, flow.shape)[axis]);
  if (flow.shape[axis] == 1) InsertAxis(view, place, 1);
  return place;
}

Window AddTarget(Plan& plan, DType dtype, const Shape& extents, const Indices& order, Pass& pass) {
  const Shape stored = Pick(extents, order);
  Window window{AddTemporary(plan, DataBytes({dtype, stored})), dtype, 0,
                Indices(extents.size(), 0)};
  const Indices strides = DenseStrides(stored, ElementSize(dtype));
  for (std::size_t place = 0; place < order.size(); ++place) {
    window.strides[order[place]] = strides[place];
  }
  pass.targets.push_back(window.store);
  return window;
}

void ApplyEdit(Plan& plan, const Edit& edit, Flow& flow) {
  std::visit(Editor(plan, flow), edit);
  if (flow.empty()) flow.view = {flow.view.dtype};
}

Flow JoinFlows(Plan& plan, std::vector<Flow> parts, DimensionIndex axis) {
  Flow joined{parts[0].shape, {parts[0].view.dtype}};
  Index& length = joined.shape[axis];
  length = 0;
  for (Flow& part : parts) {
    if (!part.empty()) {
      UseLogicalAxes(plan, part);
      for (Piece& piece : part.view.pieces) {
        piece.region.origin[axis] += length;
        joined.view.pieces.push_back(std::move(piece));
      }
    }
    length += part.shape[axis];
  }
  if (!joined.empty()) {
    joined.view.extents = joined.shape;
    DropUnitAxes(joined.view);
  }
  return joined;
}

}  // namespace reaxis
