// A reduction as a set of kernels. They work on many lanes at once, each with a running state of a
// few fields. What a lane gets from them depends only on the elements that it is given and on their
// order, never on its place or its neighbours.
//
//   start, Update   fill the lanes of one block with its elements
//   merge_lanes     brings a block's lanes down to one for each group
//   widen           gives that lane 64-bit fields, if they had 32 bits
//   merge_blocks    adds the block to the total of the blocks before it
//   finish          turns a total into the answer
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/fold_op.h"
#include "reaxis/tensor.h"

namespace reaxis {

// Field f of lane i is at data + f * stride + i * width. After the lanes of each field, and after
// the output of finish, there is room for kStatePadding more, which the kernels may overwrite.
struct State {
  static constexpr Index kWidestField = 8;

  State From(Index lane) const { return {data + lane * width, stride, width}; }
  State FromField(Index field) const { return {data + field * stride, stride, width}; }

  std::byte* data;
  Index stride;
  Index width = kWidestField;
};

inline constexpr Index kStatePadding = 32;

// A block has at most this many elements, so that sums of 16-bit integers fit in 32-bit fields.
inline constexpr Index kLargestBlock = 32 << 10;

// The elements of one update. Element (batch, row, i) goes to lane batch * batch_lanes + i.
struct FoldRows {
  // A row is contiguous. Strides are in bytes, and not negative.
  struct Operand {
    const std::byte* data = nullptr;
    Index batch_stride = 0;
    Index row_stride = 0;
    // The kernels load whole vectors, and so may read past a row, but never from here on.
    const std::byte* limit = nullptr;
    // Where the next update will read, if that is known. It is prefetched during this one.
    const std::byte* upcoming = nullptr;
    bool is_in_cache = false;  // Then the whole update has time to prefetch `upcoming`.
  };

  Operand x;
  Operand y;                    // Of a comparison.
  Operand mask;                 // Of bool, if there is one.
  bool mask_is_by_row = false;  // It has one byte for each row, which decides for all of it.
  bool skip_nan = false;
  // Whether the lanes start here, without a call of `start`. The lanes that follow them in the
  // state are then spoilt, so updates must start lanes in ascending order.
  bool starts = false;
  Index batches = 1;
  Index rows = 1;  // At least one.
  Index width = 1;
  Index tail = 0;  // The width of one more row in each batch, which is less than `width`.
  Index batch_lanes = 0;
  // For the arg ops: the place in its block of the first row, and the step to each later row.
  Index first_index = 0;
  Index index_step = 1;
};

// Row r of x meets column c of y in lane r * columns + c. Both are dense, with 64-bit elements.
struct PairMatrices {
  static constexpr Index kMostDepth = 128;
  // Compensating every float64 product would take seven times as long as a plain one. Runs of this
  // length are summed plainly instead, which errs no more than the leaves of pairwise summation do.
  static constexpr Index kRun = 16;

  const std::byte* x;  // [rows][depth]
  const std::byte* y;  // [depth][columns]
  Index rows;
  Index depth;
  Index columns;
  // Until an update says that it is the last, the state is fit only for more updates of this shape.
  bool is_last;
};

// What the kernels need to know of a reduction beside its elements.
struct FoldOptions {
  double ddof = 0;
  // What min or max gives for no elements, as the bits of an output.
  std::uint64_t empty = 0;
  // The kernels for extremes look for the greatest of (bits & keep) ^ flip, so that one kernel
  // serves min, max and linf. Lanes of 32 bits use the upper half of each.
  std::uint64_t keep = ~std::uint64_t{0};
  std::uint64_t flip = 0;
  // The precision of the dtype in which mean returns, for bias.
  int fraction_bits = 52;
  int lowest_exponent = 0;
};

namespace folding {
struct UpdateCall;
}

struct Reducer {
  // `index_shift` is added to the indices that `later` holds. The two may be parts of one state.
  using Merge = void (*)(const State& state, const State& later, Index lanes, Index index_shift);

  void Update(const State& state, const FoldRows& rows) const;

  DType input;               // What Update takes. Other dtypes are cast to it first.
  DType output;              // What finish gives: float64, int64 or uint64.
  Index fields;              // The most that a lane has, before or after widening.
  Index lane_fields;         // Those that it has before.
  Index lane_width;          // The bytes in each of those.
  Index lanes_together = 1;  // That the update kernel takes down the rows at once.
  FoldOptions options;

  void (*start)(const State& state, Index lanes);
  void (*update)(const State& state, const folding::UpdateCall& call);
  // Takes the place of Update for all pairs. The bits are the same however the depth is cut at
  // multiples of PairMatrices::kRun.
  void (*update_pairs)(const State& state, const PairMatrices& matrices);
  Merge merge_lanes;
  void (*widen)(const State& state, Index lanes);  // In place. Null if the fields are wide.
  Merge merge_blocks;
  // `count` is the size of a group; a masked reducer has counted for itself.
  void (*finish)(const State& state, Index lanes, Index count, const FoldOptions& options,
                 std::byte* output);
  // All of the above in one, for one batch that holds the whole of its groups and whose width is a
  // multiple of kStatePadding. With `as_float32` it also casts a float64 output. Null where there
  // is no such kernel.
  void (*fold_whole)(const FoldRows& rows, const FoldOptions& options, bool as_float32,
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
