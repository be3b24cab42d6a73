// A plan is how one chain runs on inputs of known shapes and kinds: stores, and passes that read
// views of some stores by box and write others. Making one reads no data and can fail; a plan that
// was made fails only on I/O.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/resolve.h"
#include "core/ops/step.h"
#include "core/plan/fold_order.h"
#include "core/plan/gather_plan.h"
#include "core/plan/grouped_shape.h"
#include "core/plan/resample_plan.h"
#include "core/plan/sorted_runs.h"
#include "core/plan/view.h"
#include "core/tensor/chunk_layout.h"
#include "reaxis/transformer.h"

namespace reaxis {

struct Limits {
  Index memory = kMaxIndex;
  Index spill = kMaxIndex;
  int threads = 1;  // Each needs room for a chunk that it decodes or encodes.
};

// The fields mean what they do in Description.
struct Cost {
  Index passes = 0;
  Index bytes_moved = 0;
  Index memory_bytes = 0;
  Index spill_bytes = 0;
  Index work = 0;
  Index output_bytes = 0;
  Index plan_bytes = 0;  // What the plan itself takes, which `memory_bytes` leaves out.
};

struct ChunkPlan;

struct StorePlan {
  // Scratch is what one stage of a rows pass leaves for the next. Each thread has its own, for the
  // groups of one tile. A store on demand is the result of a gather or a resize that is never
  // written: it is read like a file, and each stretch is made when it is asked for.
  // A decoded store is read in the same way, and is a part of a chunked input.
  enum class Role { kInput, kConstant, kTemporary, kScratch, kOnDemand, kDecoded, kOutput };

  Role role;
  Access access;  // A temporary that is not in memory is a spill file.
  Index size;
  int number = 0;                // Of an input or an output.
  std::vector<std::byte> bytes;  // Of a constant.
  int last_pass = -1;            // That uses it.
  // Of a decoded store, and of an output that is written in chunks.
  std::shared_ptr<ChunkPlan> chunks;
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
  std::optional<LabelPlan> by;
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

  // The rest is for a pass that is no stage; see order_passes.h.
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

struct Stage;

// What makes a pass one over rows: it brings a tile of whole groups into cache, and runs several
// passes on it there, one after the other. The pass has no views of its own.
struct RowsPlan {
  // The groups, as an array with so many axes that a run of it is a box for every stage.
  Shape groups;
  Shape tile;
  std::vector<Stage> stages;
};

// A copy, unless it has the plan of another kind.
struct Pass {
  const Shape& extents() const {
    return rows ? rows->groups : resample ? resample->extents : views[0].extents;
  }
  // Of any pass but one over rows.
  DType target_dtype(std::size_t target) const {
    if (order) return ResultTypes(order->ordering, views[0].dtype)[target];
    if (scan) return scan->dtype;
    if (resample) return resample->dtype;
    if (suppress) return DType::kInt64;
    if (pairs && pairs->best) return target == 0 ? views.back().dtype : DType::kInt64;
    return fold ? fold->results[target].dtype : views[0].dtype;
  }
  bool is_copy() const {
    return !fold && !gather && !rows && !order && !scan && !resample && !suppress;
  }

  std::vector<View> views;                  // All have the same extents. A copy has one.
  absl::InlinedVector<StoreId, 2> targets;  // Row-major; one for each result of a fold.
  std::optional<FoldPlan> fold;
  std::optional<GatherPlan> gather;
  std::optional<RangeCheck> check;
  std::optional<PairsPlan> pairs;  // Only with a fold.
  std::optional<RowsPlan> rows;
  std::optional<OrderPlan> order;
  std::optional<ScanPlan> scan;
  std::optional<ResamplePlan> resample;
  std::optional<Suppress> suppress;  // Its views are the operands, and differ in their extents.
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
  if (pass.rows) {
    for (auto& stage : pass.rows->stages) ForEachPieceOf(stage.pass, visit);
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

// The most memory that the passes of a chain may take to describe. One that needs more is refused.
// Spilling in tiles may add twice as much.
inline constexpr Index kLargestPlan = Index{4} << 20;

struct Plan {
  TensorSpec input;
  std::vector<ResolvedStep> steps;
  std::vector<OutputSpec> outputs;
  std::vector<StorePlan> stores;  // The inputs come first.
  std::vector<Pass> passes;
  Cost cost;
};

// The bytes of running state that a fold needs for one lane of one group.
using StateBytesFunction = Index (*)(const FoldPlan& fold);

struct PlanRequest {
  // The stores are asked only for their kind.
  std::span<const Input> inputs;
  Access sink = Access::kMemory;
  Limits limits;
  StateBytesFunction state_bytes = nullptr;
  // Asked now and then, if given. An error ends the planning.
  std::function<absl::Status()> interrupt;
  // For each input, or for none. Null stands for one that is not chunked.
  std::span<const ChunkLayout* const> input_chunks;
  std::span<const ChunkLayout> output_chunks;  // For each output, or for none.
};

// Any memory limit can be met, down to the few buffers of a one-element box. A plan that has to
// spill more than the spill limit is RESOURCE_EXHAUSTED.
absl::StatusOr<Plan> PlanChain(ResolvedChain chain, const PlanRequest& request);

// `chain` is the one that was planned.
Description Describe(const Chain& chain, const Plan& plan);

}  // namespace reaxis
