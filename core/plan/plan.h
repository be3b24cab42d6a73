// A plan is how one chain runs on inputs of known shapes and kinds: stores, and passes that read
// views of some stores by box and write others. Making one reads no data and can fail; a plan that
// was made fails only on I/O.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/resolve.h"
#include "core/ops/step.h"
#include "core/plan/fold_order.h"
#include "core/plan/view.h"
#include "reaxis/transformer.h"

namespace reaxis {

struct Limits {
  Index memory = kMaxIndex;
  Index spill = kMaxIndex;
};

// The fields mean what they do in Description.
struct Cost {
  Index passes = 0;
  Index bytes_moved = 0;
  Index memory_bytes = 0;
  Index spill_bytes = 0;
  Index work = 0;
  Index output_bytes = 0;
  Index plan_bytes = 0;  // What the plan itself takes. It is part of `memory_bytes`.
};

struct StorePlan {
  enum class Role { kInput, kConstant, kTemporary, kOutput };

  Role role;
  Access access;  // A temporary that is not in memory is a spill file.
  Index size;
  int number = 0;                // Of an input or an output.
  std::vector<std::byte> bytes;  // Of a constant.
  int last_pass = -1;            // That uses it.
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
  FoldOrder order;
  // The groups that are in progress together, as a box that spans the folded axes. The pass's
  // boxes cut it further.
  Shape groups;
};

struct Pass {
  const Shape& extents() const { return views[0].extents; }

  std::vector<View> views;                  // All have the same extents. A copy has one.
  absl::InlinedVector<StoreId, 2> targets;  // Row-major; one for each result of a fold.
  std::optional<FoldPlan> fold;
  Shape box;
  Indices box_order;  // As BoxGrid takes it.
  // Whether each box is written whole after the one before, not at its row-major place.
  bool tiled = false;
};

// Calls visit(window) for everything that the pass reads.
template <typename PassType, typename Visit>
void ForEachWindowOf(PassType& pass, Visit visit) {
  for (auto& view : pass.views) {
    for (auto& piece : view.pieces) {
      for (auto& window : piece.windows) visit(window);
    }
  }
}

struct Plan {
  struct StepResult {
    TensorSpec spec;
    std::string note;
  };

  TensorSpec input;
  absl::InlinedVector<StepResult, 2> steps;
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
};

// Any memory limit can be met, down to the few buffers of a one-element box. A plan that has to
// spill more than the spill limit is RESOURCE_EXHAUSTED.
absl::StatusOr<Plan> PlanChain(ResolvedChain chain, const PlanRequest& request);

// `chain` is the one that was planned.
Description Describe(const Chain& chain, const Plan& plan);

}  // namespace reaxis
