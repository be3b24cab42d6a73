// A pass is one sweep that reads views box by box and writes stores. Each kind of pass has a plan
// of its own beside what all of them have.
#pragma once

#include <array>
#include <optional>
#include <variant>
#include <vector>

#include "core/ops/primitive.h"
#include "core/plan/fold_order.h"
#include "core/plan/gather_plan.h"
#include "core/plan/grouped_shape.h"
#include "core/plan/resample_plan.h"
#include "core/plan/sorted_runs.h"
#include "core/plan/view.h"

namespace reaxis {

// A pass that writes its one view, and needs to know no more.
struct PlainCopy {};

// What a pass over pairs keeps in place of the scores: the best of one side for each vector of the
// other. Its targets are their values and their indices, and its third view is what topk ranks.
struct BestPlan {
  static constexpr Index kBytesForEach = 32;  // While they are being chosen.

  int side = 1;
  Index keep = 1;
  bool largest = true;
  StoreId scores = 0;  // The scratch in which the third view finds a tile of scores.
};

// What makes a comparison of all pairs a pass over pairs, whose boxes hold whole vectors.
struct PairsPlan {
  std::array<Indices, 2> sides;  // The kept axes of each tensor.
  bool is_product = false;       // If not, the fold's own kernels score each tile.
  std::optional<BestPlan> best;
};

// What makes a pass a reduction. Its views are the tensor, then the other tensor of a comparison,
// then the mask.
struct FoldPlan {
  std::vector<Fold::Result> results;
  DType dtype;  // In which the tensors meet.
  Indices kept_axes;
  Indices folded_axes;
  bool compares = false;
  bool masked = false;
  bool skip_nan = false;
  double ddof = 0;
  Index first_vectors = 0;  // For a comparison of all pairs: how many the first tensor has.
  FoldOrder order;
  // A fold has at most one of these.
  std::optional<LabelPlan> by;
  std::optional<PairsPlan> pairs;
  // The groups that are in progress together, as a box that spans the folded axes. The pass's
  // boxes cut it further.
  Shape groups;
};

// What makes a pass sort its groups, or find their quantiles. Its views are the tensor, then the
// mask. Each target has a row of results for each group.
struct OrderPlan {
  Ordering ordering;
  Index groups = 1;
  Index group_axes = 0;  // So many of the views' first axes number the groups.
  SortedRuns written;    // A group is one run, unless later passes are to merge it.

  // The rest is for a pass that is no stage; see boxes/order.h.
  Index batch = 0;      // The elements that are in memory together.
  bool counts = false;  // Whether it finds quantiles by counting, without holding a group.
  // For a merge, the runs that it reads. Its views are then their values and their indices.
  std::optional<SortedRuns> merged;
};

// What makes a pass give running sums. Its view is of float64 or a 64-bit integer.
struct ScanPlan {
  DimensionIndex axis;
  DType dtype;  // Of the result.
};

struct Stage;

// What makes a pass one over rows: it brings a tile of whole groups into cache, and runs several
// passes on it there, one after the other. The pass has no views of its own.
struct RowsPlan {
  // The groups, as an array with so many axes that a run of it is a box for every stage.
  Shape groups;
  Shape tile;
  std::vector<Stage> stages;
};

struct Pass {
  template <typename Kind>
  bool is() const {
    return std::holds_alternative<Kind>(kind);
  }
  bool is_by_labels() const { return is<FoldPlan>() && fold().by; }
  bool is_over_pairs() const { return is<FoldPlan>() && fold().pairs; }
  bool keeps_best() const { return is_over_pairs() && pairs().best; }

  // Each of these is only for a pass of that kind.
  const FoldPlan& fold() const { return std::get<FoldPlan>(kind); }
  FoldPlan& fold() { return std::get<FoldPlan>(kind); }
  const PairsPlan& pairs() const { return *fold().pairs; }
  const GatherPlan& gather() const { return std::get<GatherPlan>(kind); }
  GatherPlan& gather() { return std::get<GatherPlan>(kind); }
  const OrderPlan& order() const { return std::get<OrderPlan>(kind); }
  OrderPlan& order() { return std::get<OrderPlan>(kind); }
  const ResamplePlan& resample() const { return std::get<ResamplePlan>(kind); }
  ResamplePlan& resample() { return std::get<ResamplePlan>(kind); }
  const RowsPlan& rows() const { return std::get<RowsPlan>(kind); }
  RowsPlan& rows() { return std::get<RowsPlan>(kind); }
  const ScanPlan& scan() const { return std::get<ScanPlan>(kind); }
  const Suppress& suppress() const { return std::get<Suppress>(kind); }

  const Shape& extents() const {
    if (is<RowsPlan>()) return rows().groups;
    return is<ResamplePlan>() ? resample().extents : views[0].extents;
  }
  // Of any pass but one over rows.
  DType target_dtype(std::size_t target) const {
    if (is<OrderPlan>()) return ResultTypes(order().ordering, views[0].dtype)[target];
    if (is<ScanPlan>()) return scan().dtype;
    if (is<ResamplePlan>()) return resample().dtype;
    if (is<Suppress>()) return DType::kInt64;
    if (keeps_best()) return target == 0 ? views.back().dtype : DType::kInt64;
    return is<FoldPlan>() ? fold().results[target].dtype : views[0].dtype;
  }

  std::vector<View> views;                  // All have the same extents, except those of Suppress.
  absl::InlinedVector<StoreId, 2> targets;  // Row-major; one for each result.
  std::variant<PlainCopy, FoldPlan, GatherPlan, OrderPlan, ResamplePlan, RowsPlan, ScanPlan,
               Suppress>
      kind;
  std::optional<RangeCheck> check;
  Shape box;
  Indices box_order;  // As BoxGrid takes it.
  // If given, a copy or a fold finishes one part of this shape before it starts the next.
  Shape part;
  // Whether each box is written whole after the one before, not at its row-major place.
  bool tiled = false;
  // For a target that is not stored, but made whenever a later pass reads from it: how many windows
  // do so.
  Index readers = 0;
};

struct Stage {
  Pass pass;  // Each of its views is one piece.
  GroupedShape read;
  absl::InlinedVector<GroupedShape, 1> written;  // For each target.
};

// Calls visit(piece) for each piece of each view that the pass reads.
template <typename PassType, typename Visit>
void ForEachPieceOf(PassType& pass, Visit visit) {
  if (auto* rows = std::get_if<RowsPlan>(&pass.kind)) {
    for (auto& stage : rows->stages) ForEachPieceOf(stage.pass, visit);
  }
  for (auto& view : pass.views) {
    for (auto& piece : view.pieces) visit(piece);
  }
}

// Calls visit(window) for everything that the pass reads.
template <typename PassType, typename Visit>
void ForEachWindowOf(PassType& pass, Visit visit) {
  if (pass.check && !pass.views.empty()) {
    for (auto& window : pass.check->extremes) visit(window);
  }
  ForEachPieceOf(pass, [&](auto& piece) {
    for (auto& window : piece.windows) visit(window);
  });
}

inline bool Reads(const Pass& pass, StoreId store) {
  bool reads = false;
  ForEachWindowOf(pass, [&](const Window& window) { reads = reads || window.store == store; });
  return reads;
}

}  // namespace reaxis
