#include "core/plan/images.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/images/images.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Positions from `first` up to `end`, or none until some are added.
struct Stretch {
  void Add(Index from, Index to) { *this = {std::min(first, from), std::max(end, to)}; }

  Index first = kMaxIndex;
  Index end = 0;
};

class PixelFinder {
 public:
  PixelFinder(const Plan& plan, const TensorSpec& stored)
      : plan_(plan), shape_(stored.shape), row_bytes_(DataBytes(stored) / shape_[0]) {}

  void AddReadersOf(StoreId store) {
    for (const Pass& pass : plan_.passes) {
      if (!Reads(pass, store)) continue;
      if (IsStaging(pass, store)) {
        AddReadersOf(pass.targets[0]);
      } else if (pass.is_copy() || pass.fold) {
        for (const View& view : pass.views) AddView(view, store);
      } else {
        // Other kinds of pass may reach beyond their views.
        rows_.Add(0, shape_[0]);
        bytes_in_row_.Add(0, row_bytes_);
      }
    }
  }

  Box box() const {
    if (rows_.end == 0) return {{0, 0}, {0, 0}};
    const Index pixel_bytes = row_bytes_ / shape_[1];
    const Index first = bytes_in_row_.first / pixel_bytes;
    return {{rows_.first, first},
            {rows_.end - rows_.first, CeilDiv(bytes_in_row_.end, pixel_bytes) - first}};
  }

 private:
  // Whether the pass only moves the whole of the store to a temporary.
  bool IsStaging(const Pass& pass, StoreId store) const {
    if (!pass.is_copy() || pass.tiled || !IsVerbatim(pass.views[0])) return false;
    const StorePlan& target = plan_.stores[pass.targets[0]];
    return target.role == StorePlan::Role::kTemporary && target.size == plan_.stores[store].size;
  }

  void AddView(const View& view, StoreId store) {
    for (const Piece& piece : view.pieces) {
      for (const Window& window : piece.windows) {
        if (window.store == store) AddWindow(window, piece.region.extents);
      }
    }
  }

  void AddWindow(const Window& window, const Shape& extents) {
    const Index width = ElementSize(window.dtype);
    Stretch all{window.offset, window.offset + width};
    Stretch in_row{window.offset % row_bytes_, window.offset % row_bytes_ + width};
    for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
      const Index reach = (extents[axis] - 1) * window.strides[axis];
      (reach < 0 ? all.first : all.end) += reach;
      if (window.strides[axis] % row_bytes_ != 0) (reach < 0 ? in_row.first : in_row.end) += reach;
    }
    if (in_row.first < 0 || in_row.end > row_bytes_) in_row = {0, row_bytes_};
    rows_.Add(all.first / row_bytes_, CeilDiv(all.end, row_bytes_));
    bytes_in_row_.Add(in_row.first, in_row.end);
  }

  const Plan& plan_;
  const Shape& shape_;
  const Index row_bytes_;
  Stretch rows_;
  Stretch bytes_in_row_;
};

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
  PixelFinder finder(plan, stored);
  finder.AddReadersOf(store);
  return finder.box();
}

}  // namespace reaxis
