// A reduction as four kernels: start, update, merge and finish. They work on many lanes at once,
// each with a running state of a few 64-bit fields. What a lane gets from them depends only on the
// elements that it is given and their order, never on its place or its neighbours.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/fold_op.h"
#include "reaxis/tensor.h"

namespace reaxis {

// Field f of lane i is fields[f * stride + i]. After the lanes of each field, and after the output
// of finish, come kStatePadding more that the kernels may overwrite.
struct State {
  State From(Index lane) const { return {fields + lane, stride}; }

  double* fields;
  Index stride;
};

inline constexpr Index kStatePadding = 32;

// Element (batch, row, i) goes to lane batch * batch_lanes + i, for each i below `width`.
struct Panel {
  // A row is contiguous. Strides are in bytes, and not negative.
  struct Operand {
    const std::byte* data = nullptr;
    Index batch_stride = 0;
    Index row_stride = 0;
    // What to prefetch while a buffer is read. Otherwise it is the data further on.
    const std::byte* upcoming = nullptr;
  };

  Operand x;
  Operand y;                    // Of a comparison.
  Operand mask;                 // Of bool, if there is one.
  bool mask_is_by_row = false;  // It has one byte for each row, which decides for all of it.
  bool skip_nan = false;
  Index batches = 1;
  Index rows = 1;
  Index width = 1;
  Index batch_lanes = 0;
  // What the arg ops call the elements of the first row, and how much more for each row after it.
  Index first_index = 0;
  Index index_step = 1;
};

// Row r of x meets column c of y in lane r * columns + c. Both are dense, with 64-bit elements.
struct PairPanel {
  static constexpr Index kMostDepth = 128;
  // Compensating every float64 product would take seven times as long as a plain one. Runs of this
  // length are summed plainly instead, which errs no more than the leaves of pairwise summation do.
  static constexpr Index kRun = 16;

  const std::byte* x;  // [rows][depth]
  const std::byte* y;  // [depth][columns]
  Index rows;
  Index depth;
  Index columns;
  // Only after a panel that says so may the state be used for anything but another of this shape.
  bool is_last;
};

// What finishing needs to know beside the state.
struct FinishOptions {
  double ddof = 0;
  // What min or max gives for no elements, as the bits of an output.
  std::uint64_t empty = 0;
  // The precision of the dtype in which mean returns, for bias.
  int fraction_bits = 52;
  int lowest_exponent = 0;
};

struct Reducer {
  DType input;   // What update takes. Other dtypes are cast to it first.
  DType output;  // What finish gives: float64, int64 or uint64.
  Index fields;
  FinishOptions options;

  void (*start)(State state, Index lanes);
  void (*update)(State state, const Panel& panel);
  // Takes the place of `update` for all pairs. The bits are the same however the depth is cut at
  // multiples of PairPanel::kRun.
  void (*update_pairs)(State state, const PairPanel& panel);
  // `index_shift` is added to the indices that `later` holds. The lanes of `later` may follow
  // those of `state` directly, and are then spoilt.
  void (*merge)(State state, State later, Index lanes, Index index_shift);
  // `count` is the size of a group; a masked reducer has counted for itself.
  void (*finish)(State state, Index lanes, Index count, const FinishOptions& options,
                 std::byte* output);
  // Start, update and finish in one, for a panel of one batch that holds the whole of its groups
  // and whose width is a multiple of kStatePadding. With `as_float32` it also casts a float64
  // output. Null where there is no such kernel.
  void (*fold_whole)(const Panel& panel, const FinishOptions& options, bool as_float32,
                     std::byte* output);
};

struct ReducerRequest {
  FoldOp op;
  DType dtype;   // Of the elements; real.
  DType result;  // What the output will be cast to.
  Index group_size;
  bool masked = false;  // By a mask or by skip_nan.
  bool all_pairs = false;
  double ddof = 0;
};

Reducer FindReducer(const ReducerRequest& request);

}  // namespace reaxis
