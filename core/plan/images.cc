#include "core/plan/images.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/images/images.h"
#include "core/plan/reach.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Whether the pass only moves the whole of the store to a temporary.
bool StagesWhole(const Plan& plan, const Pass& pass, StoreId store) {
  if (!pass.is<PlainCopy>() || pass.tiled || !IsVerbatim(pass.views[0])) return false;
  const StorePlan& target = plan.stores[pass.targets[0]];
  return target.role == StorePlan::Role::kTemporary && target.size == plan.stores[store].size;
}

void AddReadersOfPixels(const Plan& plan, StoreId store, Bounds& pixels) {
  for (const Pass& pass : plan.passes) {
    if (!Reads(pass, store)) continue;
    if (StagesWhole(plan, pass, store)) {
      AddReadersOfPixels(plan, pass.targets[0], pixels);
    } else if (pass.is<GatherPlan>()) {
      // The windows of a gather do not show how far it reaches.
      pixels.Add({store, DType::kUint8, 0, {1}}, {plan.stores[store].size});
    } else {
      ForEachPieceOf(pass, [&](const Piece& piece) {
        for (const Window& window : piece.windows) {
          if (window.store == store) pixels.Add(window, piece.region.extents);
        }
      });
    }
  }
}

}  // namespace

absl::StatusOr<Index> MemoryForDecoding(const PlanRequest& request) {
  // A decoder of up to this much runs under any limit, as each thread's scratch does. A larger one
  // must leave as much for the boxes.
  constexpr Index kLittle = Index{1} << 20;
  Index most = 0;
  for (const Input& input : request.inputs) {
    const Image* image = Image::Of(input);
    if (image == nullptr) continue;
    const Index memory = image->DecoderMemory();
    if (memory > kLittle && memory + kLittle > request.limits.memory) {
      return absl::ResourceExhaustedError(Cat(
          image->label(), ": decoding ", input.spec, " takes ", FormatBytes(memory + kLittle),
          image->header().workspace > 0 ? ", since a progressive or interlaced image is held whole"
                                        : "",
          ", and a run may have ", FormatBytes(request.limits.memory), "; raise --memory-limit"));
    }
    most = std::max(most, memory);
  }
  return most > kLittle ? most : std::min(most, request.limits.memory / 2);
}

Index WorkOfDecoding(std::span<const Input> inputs) {
  Index work = 0;
  for (const Input& input : inputs) {
    if (const Image* image = Image::Of(input)) work = SaturatingAdd(work, image->header().work);
  }
  return work;
}

Box PixelsRead(const Plan& plan, StoreId store, const TensorSpec& stored) {
  const Index rows = stored.shape[0];
  const Index columns = stored.shape[1];
  Bounds pixels({rows, columns}, DataBytes(stored) / (rows * columns));
  AddReadersOfPixels(plan, store, pixels);
  const Box box = pixels.box();
  return box.extents[0] > 0 ? box : Box{{0, 0}, {0, 0}};
}

}  // namespace reaxis
