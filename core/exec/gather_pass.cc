// The passes that pick elements by index, and the check of indices that comes before a pass.
#include <cstdint>
#include <cstring>
#include <memory>

#include "core/base/status.h"
#include "core/exec/copier.h"
#include "core/exec/gatherer.h"
#include "core/exec/passes.h"
#include "core/tensor/odometer.h"

namespace reaxis {

absl::Status RunRangeCheck(const RangeCheck& check, RunStores& stores) {
  const IndexRange& range = check.range;
  for (const Window& window : check.extremes) {
    REAXIS_ASSIGN_OR_RETURN(const LoadedWindow loaded, stores.LoadWindow(window, {}, {}));
    Index index = 0;
    std::memcpy(&index, loaded.data, sizeof(index));
    if (window.dtype == DType::kUint64 && index < 0) {
      return Invalid(range.before, static_cast<std::uint64_t>(index), range.after);
    }
    if (index < range.lowest || index > range.highest) {
      return Invalid(range.before, index, range.after);
    }
  }
  return absl::OkStatus();
}

absl::Status RunGatherPass(const Pass& pass, const PassContext& context) {
  RunStores& stores = context.stores;
  const StoreId target = pass.targets[0];
  const auto gatherer = std::make_shared<Gatherer>(pass, stores, context.runner);
  if (pass.readers > 0) {
    stores.MakeOnDemand(target, [gatherer](Index first, const RunPattern& runs, std::byte* buffer) {
      Odometer run(runs.loops, 0);
      for (Index done = 0; done < runs.buffer_bytes; done += runs.run_bytes, run.Advance()) {
        const std::span into(buffer + done, runs.run_bytes);
        REAXIS_RETURN_IF_ERROR(
            gatherer->Read(first + run.source(), into, WriteModeFor(runs.run_bytes)));
      }
      return absl::OkStatus();
    });
    return absl::OkStatus();
  }

  const StorePlan& store = context.plan.stores[target];
  const BoxGrid boxes(Box::Whole(pass.extents()), pass.box);
  for (Index number = 0, done = 0; number < boxes.size(); ++number) {
    const Index size = DataBytes({pass.views[0].dtype, boxes[number].extents});
    if (store.access == Access::kMemory) {
      const std::span room(stores.Room(target) + done, size);
      REAXIS_RETURN_IF_ERROR(gatherer->Read(done, room, WriteModeFor(store.size)));
    } else {
      REAXIS_ASSIGN_OR_RETURN(const Buffer buffer, stores.Allocate(size));
      REAXIS_RETURN_IF_ERROR(gatherer->Read(done, buffer.bytes, WriteModeFor(size)));
      REAXIS_RETURN_IF_ERROR(stores.Write(target, done, buffer.Share()));
    }
    done += size;
    context.progress(static_cast<double>(number + 1) / boxes.size());
    REAXIS_RETURN_IF_ERROR(context.runner.Check());
  }
  return absl::OkStatus();
}

}  // namespace reaxis
