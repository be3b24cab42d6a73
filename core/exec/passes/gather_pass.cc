// The passes that pick elements by index, and the check of indices that comes before a pass.
#include <cstdint>
#include <cstring>
#include <memory>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/passes/gatherer.h"
#include "core/exec/tiles/copier.h"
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

  const TensorSpec whole = {pass.views[0].dtype, pass.extents()};
  const BoxGrid boxes(Box::Whole(whole.shape), pass.box);
  for (Index number = 0, done = 0; number < boxes.size(); ++number) {
    const Box box = boxes[number];
    const Index size = DataBytes({whole.dtype, box.extents});
    REAXIS_RETURN_IF_ERROR(stores.FillBox(target, whole, box, [&](const Destination& place) {
      return gatherer->Read(done, std::span(place.data, size), place.mode);
    }));
    done += size;
    context.progress(static_cast<double>(number + 1) / boxes.size());
    REAXIS_RETURN_IF_ERROR(context.runner.Check());
  }
  return absl::OkStatus();
}

}  // namespace reaxis
