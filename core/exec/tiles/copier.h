// Strided copies on the calling thread.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/kernels/copy/copy.h"

namespace reaxis {

// Where a box is written. `data` is the place of its first element.
struct Destination {
  std::byte* data;
  Indices strides;
  WriteMode mode;
};

void CopyStrided(const Shape& extents, Index width, const std::byte* source,
                 std::span<const Index> source_strides, std::byte* destination,
                 std::span<const Index> destination_strides);

// Copies one tile after another between a row-major buffer and a tensor. It keeps the plans for the
// last few layouts, so that the shorter tiles at the edges of a box are not planned again and
// again.
class TileCopier {
 public:
  void Gather(const Shape& extents, Index width, const std::byte* source,
              std::span<const Index> strides, std::byte* buffer);
  void Scatter(const Shape& extents, Index width, const std::byte* buffer, std::byte* destination,
               std::span<const Index> strides, WriteMode mode);

 private:
  struct KeptPlan {
    Shape extents;
    Indices strides;
    Index width;
    bool gathers;
    WriteMode mode;
    Index uses = 0;
    CopyPlan plan;
  };

  const CopyPlan& PlanFor(const Shape& extents, Index width, std::span<const Index> strides,
                          bool gathers, WriteMode mode);

  std::vector<KeptPlan> plans_;  // The oldest first.
};

// Streams a result that would only push itself out of the cache.
WriteMode WriteModeFor(Index bytes);

}  // namespace reaxis
