#include "core/plan/view.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// Makes two axes of one, the second of extent `inner`, unless a piece would stop being a box.
bool SplitAxis(View& view, DimensionIndex axis, Index inner) {
  for (const Piece& piece : view.pieces) {
    const Index start = piece.region.origin[axis] % inner;
    const Index count = piece.region.extents[axis];
    if (start + count > inner && (start != 0 || count % inner != 0)) return false;
  }
  for (Piece& piece : view.pieces) {
    Indices& origin = piece.region.origin;
    Shape& extents = piece.region.extents;
    origin.insert(origin.begin() + axis + 1, origin[axis] % inner);
    extents.insert(extents.begin() + axis + 1, std::min(extents[axis], inner));
    origin[axis] /= inner;
    extents[axis] = CeilDiv(extents[axis], inner);
    for (Window& window : piece.windows) {
      const Index outer_stride = extents[axis] > 1 ? window.strides[axis] * inner : 0;
      window.strides.insert(window.strides.begin() + axis, outer_stride);
    }
  }
  view.extents[axis] /= inner;
  view.extents.insert(view.extents.begin() + axis + 1, inner);
  return true;
}

// Rounds toward minus infinity; `divisor` is positive.
Index FloorDiv(Index value, Index divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace

View View::Dense(StoreId store, DType dtype, std::span<const Index> shape) {
  View view{dtype};
  for (const Index extent : shape) {
    if (extent != 1) view.extents.push_back(extent);
  }
  const Window window{store, dtype, 0, DenseStrides(view.extents, ElementSize(dtype))};
  view.pieces.push_back({Box::Whole(view.extents), {window}});
  return view;
}

Index DistinctBytes(const Piece& piece, const Window& window) {
  Index bytes = ElementSize(window.dtype);
  for (DimensionIndex axis = 0; axis < Rank(window.strides); ++axis) {
    if (window.strides[axis] != 0) bytes *= piece.region.extents[axis];
  }
  return bytes;
}

Index DistinctBytes(const View& view) {
  Index total = 0;
  for (const Piece& piece : view.pieces) {
    for (const Window& window : piece.windows) {
      total = SaturatingAdd(total, DistinctBytes(piece, window));
    }
  }
  return total;
}

Index DescriptionBytes(const View& view) {
  // A long list of strides lies on the heap, with as much room again to grow.
  const std::size_t rank = view.extents.size();
  const std::size_t list = rank > Shape().capacity() ? 2 * rank * sizeof(Index) : 0;
  std::size_t bytes = sizeof(View) + view.pieces.capacity() * sizeof(Piece);
  for (const Piece& piece : view.pieces) {
    bytes += 2 * list + piece.windows.capacity() * (sizeof(Window) + list) +
             piece.program.capacity() * sizeof(Instruction);
  }
  return static_cast<Index>(bytes);
}

bool Computes(const View& view) {
  return std::ranges::any_of(view.pieces, [](const Piece& each) { return !each.program.empty(); });
}

bool IsVerbatim(const View& view) {
  return view.pieces.size() == 1 && !Computes(view) &&
         view.pieces[0].leading().strides == DenseStrides(view.extents, ElementSize(view.dtype));
}

bool InStoredOrder(const View& view) {
  return std::ranges::all_of(view.pieces, [](const Piece& piece) {
    Indices order = AxesByStride(piece.leading().strides);
    const auto idle = std::ranges::remove_if(order, [&](Index axis) {
      return piece.leading().strides[axis] == 0 || piece.region.extents[axis] == 1;
    });
    return std::is_sorted(order.begin(), idle.begin());
  });
}

bool IsBroadcast(const View& view, DimensionIndex axis) {
  bool same = true;
  for (const Piece& piece : view.pieces) {
    same = same && piece.region.extents[axis] == view.extents[axis];
    for (const Window& window : piece.windows) same = same && window.strides[axis] == 0;
  }
  return same;
}

void InsertAxis(View& view, DimensionIndex axis, Index extent) {
  const auto insert = [axis](Indices& list, Index value) {
    list.insert(list.begin() + axis, value);
  };
  insert(view.extents, extent);
  for (Piece& piece : view.pieces) {
    insert(piece.region.origin, 0);
    insert(piece.region.extents, extent);
    for (Window& window : piece.windows) insert(window.strides, 0);
  }
}

void PickAxes(View& view, std::span<const Index> axes) {
  view.extents = Pick(view.extents, axes);
  for (Piece& piece : view.pieces) {
    piece.region = {Pick(piece.region.origin, axes), Pick(piece.region.extents, axes)};
    for (Window& window : piece.windows) {
      window.strides = Pick(window.strides, axes);
    }
  }
}

void DropUnitAxes(View& view) {
  Indices kept;
  for (DimensionIndex axis = 0; axis < Rank(view.extents); ++axis) {
    if (view.extents[axis] != 1) kept.push_back(axis);
  }
  if (kept.size() < view.extents.size()) PickAxes(view, kept);
}

void SelectPositions(View& view, DimensionIndex axis, Index start, Index step, Index count) {
  for (Piece& piece : view.pieces) {
    Index& origin = piece.region.origin[axis];
    Index& extent = piece.region.extents[axis];
    // How far from `start` the piece's two ends are, in the direction of travel.
    const Index near = step > 0 ? origin - start : start - (origin + extent - 1);
    const Index first = std::max<Index>(-FloorDiv(-near, std::abs(step)), 0);
    const Index last = std::min(FloorDiv(near + extent - 1, std::abs(step)), count - 1);
    extent = std::max<Index>(last - first + 1, 0);
    if (extent == 0) continue;
    for (Window& window : piece.windows) {
      window.offset += (start + first * step - origin) * window.strides[axis];
      window.strides[axis] = extent > 1 ? window.strides[axis] * step : 0;
    }
    origin = first;
  }
  std::erase_if(view.pieces, [&](const Piece& piece) { return piece.region.extents[axis] == 0; });
  view.extents[axis] = count;
}

bool CanMergeAxes(const View& view, DimensionIndex outer) {
  const Index inner_extent = view.extents[outer + 1];
  bool merges = true;
  for (const Piece& piece : view.pieces) {
    if (piece.region.extents[outer] == 1) continue;
    if (piece.region.extents[outer + 1] != inner_extent) return false;
    for (const Window& window : piece.windows) {
      merges = merges && window.strides[outer] == window.strides[outer + 1] * inner_extent;
    }
  }
  return merges;
}

void MergeAxes(View& view, DimensionIndex outer) {
  const auto erase = [outer](Indices& list) { list.erase(list.begin() + outer); };
  for (Piece& piece : view.pieces) {
    piece.region.origin[outer + 1] += piece.region.origin[outer] * view.extents[outer + 1];
    piece.region.extents[outer + 1] *= piece.region.extents[outer];
    erase(piece.region.origin);
    erase(piece.region.extents);
    for (Window& window : piece.windows) erase(window.strides);
  }
  view.extents[outer + 1] *= view.extents[outer];
  erase(view.extents);
}

void MergeAllAxes(View& view) {
  for (DimensionIndex outer = Rank(view.extents) - 2; outer >= 0; --outer) {
    if (CanMergeAxes(view, outer)) MergeAxes(view, outer);
  }
}

bool SplitToMatch(View& view, std::span<const Index> shape) {
  DimensionIndex axis = Rank(view.extents) - 1;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    for (Index missing = *extent; missing > 1;) {
      if (missing % view.extents[axis] == 0) {
        missing /= view.extents[axis--];
      } else if (view.extents[axis] % missing == 0 && SplitAxis(view, axis, missing)) {
        missing = 1;
      } else {
        return false;
      }
    }
  }
  return true;
}

}  // namespace reaxis
