// A stretch of elements in each target of a pass, while it is computed.
#pragma once

#include "absl/container/inlined_vector.h"
#include "core/base/status.h"
#include "core/exec/passes.h"

namespace reaxis {

// The elements are made in place where a target is in memory, and otherwise in a buffer.
class ResultRun {
 public:
  static absl::StatusOr<ResultRun> Make(const Pass& pass, Index first, Index count,
                                        const PassContext& context) {
    ResultRun run;
    for (std::size_t target = 0; target < pass.targets.size(); ++target) {
      const Index width = ElementSize(pass.target_dtype(target));
      Part& part = run.parts_.emplace_back(Part{pass.targets[target], width, first * width});
      if (context.plan.stores[part.store].access == Access::kMemory) {
        part.data = context.stores.Room(part.store) + part.offset;
      } else {
        REAXIS_ASSIGN_OR_RETURN(part.buffer, context.stores.Allocate(count * width));
        part.data = part.buffer.data();
      }
    }
    return run;
  }

  // `element` counts from the start of the stretch. Null past the last target.
  std::byte* At(std::size_t target, Index element) const {
    return target < parts_.size() ? parts_[target].data + element * parts_[target].width : nullptr;
  }

  absl::Status Write(RunStores& stores) const {
    for (const Part& part : parts_) {
      if (part.buffer.bytes.empty()) continue;
      REAXIS_RETURN_IF_ERROR(stores.Write(part.store, part.offset, part.buffer.Share()));
    }
    return absl::OkStatus();
  }

 private:
  struct Part {
    StoreId store;
    Index width;
    Index offset;
    std::byte* data = nullptr;
    Buffer buffer;
  };

  absl::InlinedVector<Part, 2> parts_;
};

}  // namespace reaxis
