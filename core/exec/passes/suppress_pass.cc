// Non-maximum suppression. Each box depends on those kept before it, so one thread does it all.
#include <algorithm>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/kernels/kept_boxes.h"
#include "core/tensor/numbers.h"

namespace reaxis {

absl::Status RunSuppressPass(const Pass& pass, const PassContext& context) {
  RunStores& stores = context.stores;
  const auto [keep, iou] = pass.suppress();
  REAXIS_ASSIGN_OR_RETURN(const Buffer memory, stores.Allocate(keep * Suppress::kBytesForEach));
  REAXIS_ASSIGN_OR_RETURN(const Buffer indices, stores.Allocate(keep * Index{sizeof(Index)}));
  REAXIS_ASSIGN_OR_RETURN(const Buffer count, stores.Allocate(sizeof(Index)));
  std::ranges::fill(indices.bytes, std::byte{0xff});
  KeptBoxes kept(pass.views[1].dtype, iou, keep, memory.data());

  const Index candidates = ElementCount(pass.extents());
  const Index box_bytes = 4 * ElementSize(pass.views[1].dtype);
  for (Index first = 0; first < candidates && kept.size() < keep; first += Suppress::kBatch) {
    const Index batch = std::min(Suppress::kBatch, candidates - first);
    const auto read = [&](int view, Index each) {
      return ReadRun(pass.views[view], first * each, batch * each, batch * each, context);
    };
    REAXIS_ASSIGN_OR_RETURN(const SharedBytes numbers, read(0, 1));
    if (std::ranges::all_of(numbers.bytes, [](std::byte b) { return b == std::byte{0xff}; })) {
      continue;
    }
    REAXIS_ASSIGN_OR_RETURN(const SharedBytes corners, read(1, 4));
    REAXIS_ASSIGN_OR_RETURN(const SharedBytes classes, read(2, 1));
    for (Index i = 0; i < batch && kept.size() < keep; ++i) {
      const auto number = ReadNumber<Index>(numbers.bytes.data(), i);
      if (number < 0) continue;
      if (kept.Offer(&corners.bytes[i * box_bytes], ReadNumber<Index>(classes.bytes.data(), i))) {
        WriteNumber(indices.data(), kept.size() - 1, number);
      }
      if (i % 64 == 0) REAXIS_RETURN_IF_ERROR(context.runner.Check());
    }
    context.progress(static_cast<double>(first + batch) / candidates);
  }
  context.progress(1);
  WriteNumber(count.data(), 0, kept.size());
  REAXIS_RETURN_IF_ERROR(
      stores.WriteBox(pass.targets[0], {DType::kInt64, {keep}}, Box::Whole({keep}), indices));
  return stores.WriteBox(pass.targets[1], {DType::kInt64, {1}}, Box::Whole({1}), count);
}

}  // namespace reaxis
