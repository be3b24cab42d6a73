// A box of one piece of a view, once its bytes are in memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "core/plan/view.h"

namespace reaxis {

// Strides are in bytes, and `data` is the first element.
struct LoadedWindow {
  const std::byte* At(std::span<const Index> position) const {
    return data + Dot(position, strides);
  }

  const std::byte* data = nullptr;
  DType dtype;
  Indices strides;
  std::shared_ptr<const void> owner;
  // Whether an earlier stage of a rows pass has brought each tile into cache.
  bool is_cached = false;
  // Whether the same address may hold other elements the next time that it is read.
  bool is_reused = false;
};

struct LoadedPiece {
  const LoadedWindow& leading() const { return windows[0]; }
  DType dtype() const { return program.empty() ? leading().dtype : program.back().dtype; }

  // Keeps the listed axes, in that order.
  void PickAxes(std::span<const Index> axes);

  // Reads from now on where `other`, which has the same windows, does.
  void PointAt(const LoadedPiece& other) {
    for (std::size_t i = 0; i < windows.size(); ++i) windows[i].data = other.windows[i].data;
  }

  absl::InlinedVector<LoadedWindow, 1> windows;
  std::span<const Instruction> program;
};

// Elements that pass through a thread's buffers at a time: few enough for all of a tile's stages to
// stay in L2, and enough to hide the planning of its copies.
inline constexpr Index kTileElements = 8192;

// Grows `tile` within `bound` to at most `elements`: first until it reads `source` in runs of a
// few cache lines, and then from its last axis on.
Shape GrowTile(Shape tile, const Shape& bound, const LoadedPiece& source, Index elements);

}  // namespace reaxis
