// Runs the passes of a plan, box by box.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/exec/run_stores.h"
#include "core/exec/task_runner.h"
#include "core/kernels/fold/reducer.h"
#include "core/plan/plan.h"

namespace reaxis {

struct PassContext {
  const Plan& plan;
  RunStores& stores;
  TaskRunner& runner;
  // Told the finished fraction of the pass.
  absl::FunctionRef<void(double)> progress;
};

absl::Status RunCopyPass(const Pass& pass, const PassContext& context);
absl::Status RunFoldPass(const Pass& pass, const PassContext& context);
absl::Status RunGatherPass(const Pass& pass, const PassContext& context);
absl::Status RunLabelPass(const Pass& pass, const PassContext& context);
absl::Status RunPairsPass(const Pass& pass, const PassContext& context);
absl::Status RunRowsPass(const Pass& pass, const PassContext& context);
absl::Status RunOrderPass(const Pass& pass, const PassContext& context);
absl::Status RunMergePass(const Pass& pass, const PassContext& context);
absl::Status RunScanPass(const Pass& pass, const PassContext& context);
absl::Status RunResamplePass(const Pass& pass, const PassContext& context);
absl::Status RunSuppressPass(const Pass& pass, const PassContext& context);

absl::Status RunRangeCheck(const RangeCheck& check, RunStores& stores);

// One box of a view as a single source. Several pieces are put together in a buffer.
absl::StatusOr<LoadedPiece> LoadView(const View& view, const Box& box, const PassContext& context);

// `count` of a view's elements from `first` on, in row-major order. Unless the view is verbatim,
// they are read in boxes of at most `box_elements`.
absl::StatusOr<SharedBytes> ReadRun(const View& view, Index first, Index count, Index box_elements,
                                    const PassContext& context);

// One for each result of the fold.
using Reducers = absl::InlinedVector<Reducer, 2>;
Reducers FindReducers(const FoldPlan& fold, Index group_size);

// A StateBytesFunction.
Index FoldStateBytes(const FoldPlan& fold);

}  // namespace reaxis
