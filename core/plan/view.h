// A view says where each element of a tensor comes from, so that any box of it can be read.
//
// It is made of pieces, which cover it: one, unless tensors were joined. A piece is an element
// program whose operands are strided windows on stores. Layout steps only change the windows, and
// value steps only add to the program, so a whole run of them is one view and costs one pass.
//
// A view's axes are finer than the tensor's where a reshape merged axes that strides cannot, and it
// has none of extent 1. The two agree on the row-major order of the elements.
#pragma once

#include <span>
#include <vector>

#include "core/tensor/box.h"
#include "core/tensor/element_program.h"

namespace reaxis {

// A position in Plan::stores.
using StoreId = int;

// In bytes. `offset` is that of the first element of the piece.
struct Window {
  bool operator==(const Window&) const = default;

  StoreId store = 0;
  DType dtype;
  Index offset = 0;
  Indices strides;
};

struct Piece {
  // The window with the most to read. The order of the work is chosen to suit it.
  const Window& leading() const { return windows[0]; }

  Box region;
  absl::InlinedVector<Window, 1> windows;
  ElementProgram program;
};

struct View {
  // The whole of a row-major store.
  static View Dense(StoreId store, DType dtype, std::span<const Index> shape);

  DType dtype;
  Shape extents;
  std::vector<Piece> pieces;
};

// The bytes that a window of the piece reads, counting once what it repeats.
Index DistinctBytes(const Piece& piece, const Window& window);
Index DistinctBytes(const View& view);

// About how much memory the description of the view takes.
Index DescriptionBytes(const View& view);

// Whether any piece has a program.
bool Computes(const View& view);

// Whether the view is one contiguous stretch of a store, as it is stored.
bool IsVerbatim(const View& view);

// Whether each piece has its axes in the order in which its leading window is stored.
bool InStoredOrder(const View& view);

// Whether every position of the axis gives the same elements.
bool IsBroadcast(const View& view, DimensionIndex axis);

// Adds an axis along which the view repeats.
void InsertAxis(View& view, DimensionIndex axis, Index extent);

// Keeps the listed axes in that order, and position 0 of the others.
void PickAxes(View& view, std::span<const Index> axes);

void DropUnitAxes(View& view);

// Keeps positions start, start + step, ... of the axis, `count` of them and at least one.
void SelectPositions(View& view, DimensionIndex axis, Index start, Index step, Index count);

// Merging makes one axis of `outer` and the next.
bool CanMergeAxes(const View& view, DimensionIndex outer);
void MergeAxes(View& view, DimensionIndex outer);
void MergeAllAxes(View& view);

// Splits axes until each axis of `shape`, which has as many elements, is a whole number of the
// view's. Returns false if that cannot be done; the view then still has the same elements.
bool SplitToMatch(View& view, std::span<const Index> shape);

}  // namespace reaxis
