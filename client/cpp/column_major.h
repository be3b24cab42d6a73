// Reads a column-major input in the row-major order that the protocol needs.
#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/tensor/buffer.h"
#include "reaxis/io.h"
#include "reaxis/transformer.h"

namespace reaxis::client {

using TakeBytes = absl::FunctionRef<absl::Status(const SharedBytes&)>;

// The input is reordered in boxes of this size. Three such buffers are in use at most.
inline constexpr Index kColumnMajorBoxBytes = Index{32} << 20;

// Passes the input's elements to `take` in row-major order, in pieces that have an owner. The input
// must have elements. One that is larger than a box goes through a spill file first, if its store
// is sequential or would have to be read in short runs.
absl::Status ReadColumnMajor(const Input& input, BufferPool& pool, const RunOptions& options,
                             TakeBytes take, Index box_bytes = kColumnMajorBoxBytes);

}  // namespace reaxis::client
