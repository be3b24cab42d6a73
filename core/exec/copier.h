// Strided copies on the calling thread.
#pragma once

#include <cstddef>
#include <span>

#include "core/kernels/copy/copy.h"

namespace reaxis {

void CopyStrided(const Shape& extents, Index width, const std::byte* source,
                 std::span<const Index> source_strides, std::byte* target,
                 std::span<const Index> target_strides);

// Copies one tile after another between a row-major buffer and a tensor, and plans again only when
// the extents change. The other arguments, but for the two pointers, must stay the same.
class TileCopier {
 public:
  void Gather(const Shape& extents, Index width, const std::byte* source,
              std::span<const Index> strides, std::byte* buffer);
  void Scatter(const Shape& extents, Index width, const std::byte* buffer, std::byte* target,
               std::span<const Index> strides, WriteMode mode);

 private:
  bool HasPlanFor(const Shape& extents, const std::byte* target, WriteMode mode) const;
  void Plan(const Shape& extents, const std::byte* source, std::byte* target, LoopNest nest,
            WriteMode mode);
  void Run(const std::byte* source, std::byte* target);

  Shape extents_ = {0};
  CopyPlan plan_;
  Index source_shift_ = 0;
  Index target_shift_ = 0;
};

// Streams a result that would only push itself out of the cache.
WriteMode WriteModeFor(Index bytes);

}  // namespace reaxis
