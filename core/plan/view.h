// A view says where each element of a tensor comes from, so that any box of it can be read.
//
// It is made of pieces, which tile it: one, unless tensors were joined. A piece is a strided window
// on a store, followed by maps that work on one element at a time. Layout steps only change
// windows, and value steps only add maps, so a whole run of them is one view and costs one pass.
//
// A view's axes are finer than the tensor's where a reshape merged axes that strides cannot, and it
// has none of extent 1. The two agree on the row-major order of the elements.
#pragma once

#include <span>
#include <vector>

#include "core/tensor/box.h"

namespace reaxis {

// A position in Plan::stores.
using StoreId = int;

// In bytes. `offset` is that of the first element of the piece.
struct Window {
  StoreId store = 0;
  Index offset = 0;
  Indices strides;
};

struct Map {
  enum class Kind {
    kSwapBytes,
    kConvert,
    kConvertToNearest,
    kScale,        // x * operands[0] + operands[1]
    kStandardize,  // (x - operands[1]) / operands[0]
    kSpreadNan,    // A complex number with one NaN part gets two.
  };

  Kind kind;
  DType result;
  std::vector<Window> operands;  // Of float64.
};

struct Piece {
  Box region;
  Window source;
  DType stored;
  std::vector<Map> maps;
};

struct View {
  // The whole of a row-major store.
  static View Dense(StoreId store, DType dtype, std::span<const Index> shape);

  DType dtype;
  Shape extents;
  std::vector<Piece> pieces;
};

// Calls visit(window, element size) for the source and every operand of a map.
template <typename PieceType, typename Visit>
void ForEachWindow(PieceType& piece, Visit visit) {
  visit(piece.source, ElementSize(piece.stored));
  for (auto& map : piece.maps) {
    for (auto& operand : map.operands) visit(operand, Index{sizeof(double)});
  }
}

// Whether the view is one contiguous stretch of a store, as it is stored.
bool IsVerbatim(const View& view);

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
