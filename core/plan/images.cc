#include "core/plan/images.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/images/images.h"
#include "core/plan/bounds.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Whether the pass only moves the whole of the store to a temporary.
bool StagesWhole(const Plan& plan, const Pass& pass, StoreId store) {
  if (!pass.is_copy() || pass.tiled || !IsVerbatim(pass.views[0])) return false;
  const StorePlan& target = plan.stores[pass.targets[0]];
  return target.role == StorePlan::Role::kTemporary && target.size == plan.stores[store].size;
}

// `pixels` is of the rows, the columns and the bytes of a pixel.
void AddReadersOfPixels(const Plan& plan, StoreId store, Bounds& pixels) {
  const auto add_bytes = [&](Window window, Shape extents, Index bytes) {
    window.strides.push_back(1);
    extents.push_back(bytes);
    pixels.Add(window, extents);
  };
  for (const Pass& pass : plan.passes) {
    if (!Reads(pass, store)) continue;
    if (StagesWhole(plan, pass, store)) {
      AddReadersOfPixels(plan, pass.targets[0], pixels);
    } else if (pass.gather) {
      // The windows of a gather do not show how far it reaches.
      add_bytes({store, DType::kUint8}, {}, plan.stores[store].size);
    } else {
      ForEachPieceOf(pass, [&](const Piece& piece) {
        for (const Window& window : piece.windows) {
          if (window.store != store) continue;
          add_bytes(window, piece.region.extents, ElementSize(window.dtype));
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
  Bounds pixels({rows, columns, DataBytes(stored) / (rows * columns)}, 1);
  AddReadersOfPixels(plan, store, pixels);
  const Box box = pixels.box();
  if (box.extents[0] <= 0) return {{0, 0}, {0, 0}};
  return {{box.origin[0], box.origin[1]}, {box.extents[0], box.extents[1]}};
}

}  // namespace reaxis
