#include "core/plan/passes/fold.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/status.h"
#include "core/plan/passes/elementwise.h"
#include "core/plan/passes/gather.h"
#include "core/plan/passes/pairs.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

bool Contains(const Indices& ascending, Index axis) {
  return std::ranges::binary_search(ascending, axis);
}

// An empty group has the answer of one whose only element is masked out.
void MaskOutEverything(Plan& plan, const Indices& axes, FoldOperands& operands) {
  Shape shape = operands.tensor.shape;
  for (const Index axis : axes) shape[axis] = 1;
  const StoreId zeros = AddConstant(plan, std::array<std::byte, kLargestElement>{});
  const auto all_zero = [&](DType dtype) {
    Flow flow{Shape(shape.size(), 1), View::Dense(zeros, dtype, {})};
    ApplyEdit(plan, Broadcast{shape}, flow);
    return flow;
  };
  operands.tensor = all_zero(operands.tensor.view.dtype);
  if (operands.other) operands.other = all_zero(operands.other->view.dtype);
  if (operands.labels) operands.labels = all_zero(DType::kInt64);
  operands.mask = all_zero(DType::kBool);
}

// The fold keeps the axis of the parts.
void SplitOperands(Plan& plan, bool skip_nan, FoldOperands& operands) {
  View& view = operands.tensor.view;
  if (skip_nan) ApplyOp(plan, ElementOp::kSpreadNan, view.dtype, view);
  SplitIntoParts(plan, operands.tensor);
  for (std::optional<Flow>* other : {&operands.mask, &operands.labels}) {
    if (!*other) continue;
    (*other)->shape.push_back(2);
    InsertAxis((*other)->view, Rank((*other)->view.extents), 2);
  }
}

bool RepeatsAnything(const View& view) {
  return std::ranges::any_of(AllAxes(Rank(view.extents)),
                             [&](Index axis) { return IsBroadcast(view, axis); });
}

// Aligns the views, sorts their axes into kept and folded, and merges what can be merged.
void SortAxes(Plan& plan, const Shape& shape, const Indices& axes, Pass& pass) {
  absl::InlinedVector<View*, 3> views;
  for (View& view : pass.views) views.push_back(&view);
  Align(plan, views, shape);

  const Indices first = FirstViewAxes(pass.views[0], shape);
  absl::InlinedVector<bool, 16> folded;
  for (DimensionIndex axis = 0; axis < Rank(shape); ++axis) {
    folded.resize(first[axis + 1], Contains(axes, axis));
  }
  for (DimensionIndex outer = Rank(pass.extents()) - 2; outer >= 0; --outer) {
    const auto can_merge = [&](const View& view) { return CanMergeAxes(view, outer); };
    if (folded[outer] != folded[outer + 1] || !std::ranges::all_of(pass.views, can_merge)) continue;
    for (View& view : pass.views) MergeAxes(view, outer);
    folded.erase(folded.begin() + outer);
  }

  FoldPlan& fold = pass.fold();
  fold.kept_axes.clear();
  fold.folded_axes.clear();
  for (DimensionIndex axis = 0; axis < std::ssize(folded); ++axis) {
    (folded[axis] ? fold.folded_axes : fold.kept_axes).push_back(axis);
  }
}

// The kernel for all pairs has no time to keep squares of float64 in range. Dividing each vector by
// a power of two beforehand does, and changes no cosine.
void ScaleVectors(Plan& plan, const Indices& folded_axes, View& view) {
  Fold fold{.results = {{DivisorOp::kPowerOfTwo, DType::kFloat64}}};
  Indices own_axes;
  Shape scales(view.extents.size(), 1);
  for (DimensionIndex axis = 0; axis < Rank(scales); ++axis) {
    if (Contains(folded_axes, axis)) {
      fold.axes.push_back(Rank(own_axes));
    } else if (IsBroadcast(view, axis)) {
      continue;
    } else {
      scales[axis] = view.extents[axis];
    }
    own_axes.push_back(axis);
  }
  Flow vectors{Pick(view.extents, own_axes), view};
  PickAxes(vectors.view, own_axes);
  Flow divisors = std::move(BuildFold(plan, fold, {std::move(vectors)})[0]);
  divisors.shape = scales;
  ApplyEdit(plan, Broadcast{view.extents}, divisors);
  view = CombineFlows(plan, ElementOp::kDivide, view.dtype, {{view.extents, view}, divisors}).view;
}

// Readies the views for the kernel of all pairs.
void PrepareForPairs(Plan& plan, const Shape& shape, const Indices& axes, Pass& pass) {
  // With one folded axis, boxes can start at multiples of FoldOrder::kPairRun.
  const Indices& folded = pass.fold().folded_axes;
  if (folded.size() > 1) {
    for (View& view : pass.views) {
      const auto merges = [&](Index outer) { return CanMergeAxes(view, outer); };
      if (std::all_of(folded.begin(), folded.end() - 1, merges)) continue;
      plan.passes.push_back(MaterializeAxes(plan, view, folded));
    }
    SortAxes(plan, shape, axes, pass);
  }
  const FoldOp op = pass.fold().results[0].op;
  if (op != FoldOp(CompareOp::kCosineSimilarity) && op != FoldOp(CompareOp::kCosineDistance)) {
    return;
  }
  for (View& view : pass.views) {
    if (view.dtype == DType::kFloat64) ScaleVectors(plan, folded, view);
  }
}

Pass MakeFoldPass(Plan& plan, const Fold& fold, FoldOperands operands);

// bit_hamming where no product takes it.
Pass MakeSumOfDifferingBits(Plan& plan, const Fold& fold, FoldOperands operands) {
  const DType dtype = operands.tensor.view.dtype;
  Flow bits = CombineFlows(plan, ElementOp::kXor, dtype, {operands.tensor, *operands.other});
  bits = CombineFlows(plan, ElementOp::kCountBits, dtype, {std::move(bits)});
  return MakeFoldPass(plan, {.results = {{ReduceOp::kSum, DType::kInt64}}, .axes = fold.axes},
                      {.tensor = std::move(bits), .mask = std::move(operands.mask)});
}

Pass MakeFoldPass(Plan& plan, const Fold& fold, FoldOperands operands) {
  const bool is_product =
      fold.all_pairs && !operands.mask &&
      HasProduct(fold, Promote(operands.tensor.view.dtype, operands.other->view.dtype),
                 ElementCount(Pick(operands.tensor.shape, fold.axes)));
  if (fold.results[0].op == FoldOp(CompareOp::kBitHamming) && !is_product) {
    return MakeSumOfDifferingBits(plan, fold, std::move(operands));
  }
  Pass pass{.kind = FoldPlan{.results = fold.results, .ddof = fold.ddof}};
  FoldPlan& details = pass.fold();
  if (IsComplex(operands.tensor.view.dtype)) {
    SplitOperands(plan, fold.skip_nan, operands);
    for (Fold::Result& result : details.results) result.dtype = PartType(result.dtype);
  }
  details.dtype = operands.tensor.view.dtype;
  pass.views.push_back(std::move(operands.tensor.view));
  if (operands.other) {
    details.compares = true;
    details.dtype = Promote(details.dtype, operands.other->view.dtype);
    pass.views.push_back(std::move(operands.other->view));
  }
  if (operands.labels) pass.views.push_back(std::move(operands.labels->view));
  if (operands.mask) {
    details.masked = true;
    View& mask = pass.views.emplace_back(std::move(operands.mask->view));
    if (mask.dtype != DType::kBool) ApplyOp(plan, ElementOp::kConvert, DType::kBool, mask);
    // Converting once costs less than converting each repetition.
    if ((Computes(mask) || mask.pieces.size() > 1) && RepeatsAnything(mask)) {
      plan.passes.push_back(Materialize(plan, mask, /*keep_broadcasts=*/true));
    }
  }
  details.skip_nan = fold.skip_nan && IsFloat(details.dtype);

  SortAxes(plan, operands.tensor.shape, fold.axes, pass);
  if (fold.all_pairs && !details.masked) details.first_vectors = fold.first_vectors;
  if (is_product) {
    REAXIS_CHECK(MakePairsPass(pass, /*is_product=*/true));
    return pass;
  }
  details.order = FoldOrder::For(pass.extents(), details.folded_axes, ElementSize(details.dtype),
                                 fold.all_pairs && !details.masked);
  if (details.order.kind == FoldOrder::Kind::kPairs) {
    PrepareForPairs(plan, operands.tensor.shape, fold.axes, pass);
  }
  return pass;
}

// Has the pass write each result to a new temporary, which the flow then reads.
void AddWithTargets(Plan& plan, Pass pass, std::vector<Flow>& results) {
  for (Flow& result : results) {
    const DType dtype = result.view.dtype;
    pass.targets.push_back(
        AddTemporary(plan, SaturatingMultiply(ElementCount(result.shape), ElementSize(dtype))));
    result.view = View::Dense(pass.targets.back(), dtype, result.shape);
  }
  plan.passes.push_back(std::move(pass));
}

}  // namespace

void SplitIntoParts(Plan& plan, Flow& flow) {
  View& view = flow.view;
  if (Computes(view)) plan.passes.push_back(Materialize(plan, view, /*keep_broadcasts=*/true));
  flow.shape.push_back(2);
  InsertAxis(view, Rank(view.extents), 2);
  view.dtype = PartType(view.dtype);
  for (Piece& piece : view.pieces) {
    piece.windows[0].dtype = view.dtype;
    piece.windows[0].strides.back() = ElementSize(view.dtype);
  }
}

std::vector<Flow> BuildFold(Plan& plan, const Fold& fold, FoldOperands operands) {
  const Shape shape =
      Pick(operands.tensor.shape, OtherAxes(fold.axes, Rank(operands.tensor.shape)));
  std::vector<Flow> results;
  results.reserve(fold.results.size());
  for (const Fold::Result& result : fold.results) results.push_back({shape, {result.dtype}});
  if (ElementCount(shape) == 0) return results;

  if (operands.tensor.empty()) MaskOutEverything(plan, fold.axes, operands);
  AddWithTargets(plan, MakeFoldPass(plan, fold, std::move(operands)), results);
  return results;
}

std::vector<Flow> BuildFoldByLabels(Plan& plan, const FoldByLabels& by, std::span<Flow> operands) {
  FoldOperands own{.tensor = std::move(operands[0]), .labels = std::move(operands[1])};
  if (by.fold.masked) own.mask = std::move(operands[2]);
  const Index count = by.range.highest + 1;
  Shape shape = Pick(own.tensor.shape, OtherAxes(by.fold.axes, Rank(own.tensor.shape)));
  shape.insert(shape.begin(), count);
  std::vector<Flow> results;
  results.reserve(by.fold.results.size());
  for (const Fold::Result& result : by.fold.results) results.push_back({shape, {result.dtype}});
  if (ElementCount(shape) == 0) return results;

  if (own.tensor.empty()) MaskOutEverything(plan, by.fold.axes, own);
  Pass pass = MakeFoldPass(plan, by.fold, std::move(own));
  pass.fold().by = {count, count};
  pass.check = CheckOf(by.range, operands.subspan(by.fold.masked ? 3 : 2));
  AddWithTargets(plan, std::move(pass), results);
  return results;
}

}  // namespace reaxis
