// A stretch of elements in each target of a pass, while it is computed.
#pragma once

#include "absl/container/inlined_vector.h"
#include "core/base/status.h"
#include "core/exec/passes.h"

namespace reaxis {

class ResultRun {
 public:
  static absl::StatusOr<ResultRun> Make(const Pass& pass, Index first, Index count,
                                        const PassContext& context) {
    ResultRun run;
    for (std::size_t target = 0; target < pass.targets.size(); ++target) {
      const TensorSpec so_far = {pass.target_dtype(target), {first + count}};
      REAXIS_ASSIGN_OR_RETURN(
          run.parts_.emplace_back(),
          context.stores.StartBox(pass.targets[target], so_far, {{first}, {count}}));
    }
    return run;
  }

  // `element` counts from the start of the stretch. Null past the last target.
  std::byte* At(std::size_t target, Index element) const {
    if (target >= parts_.size()) return nullptr;
    return parts_[target].place.data + element * parts_[target].place.strides[0];
  }

  absl::Status Write(RunStores& stores) const {
    for (const PendingBox& part : parts_) REAXIS_RETURN_IF_ERROR(stores.FinishBox(part));
    return absl::OkStatus();
  }

 private:
  absl::InlinedVector<PendingBox, 2> parts_;
};

}  // namespace reaxis
