#include "core/exec/copier.h"

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <utility>

namespace reaxis {
namespace {

Index LastCacheBytes() {
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (const Index size = ::sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0) return size;
#endif
  return Index{32} << 20;
}

}  // namespace

void CopyStrided(const Shape& extents, Index width, const std::byte* source,
                 std::span<const Index> source_strides, std::byte* target,
                 std::span<const Index> target_strides) {
  RunCopy(PlanCopy(source, target, SimplifyLoops(extents, source_strides, target_strides, width),
                   WriteMode::kCached));
}

void TileCopier::Gather(const Shape& extents, Index width, const std::byte* source,
                        std::span<const Index> strides, std::byte* buffer) {
  if (!HasPlanFor(extents, buffer, WriteMode::kCached)) {
    Plan(extents, source, buffer,
         SimplifyLoops(extents, strides, DenseStrides(extents, width), width), WriteMode::kCached);
  }
  Run(source, buffer);
}

void TileCopier::Scatter(const Shape& extents, Index width, const std::byte* buffer,
                         std::byte* target, std::span<const Index> strides, WriteMode mode) {
  if (!HasPlanFor(extents, target, mode)) {
    Plan(extents, buffer, target,
         SimplifyLoops(extents, DenseStrides(extents, width), strides, width), mode);
  }
  Run(buffer, target);
}

// A plan that streams a matrix depends on where its target lies in a cache line.
bool TileCopier::HasPlanFor(const Shape& extents, const std::byte* target, WriteMode mode) const {
  if (extents != extents_) return false;
  return mode == WriteMode::kCached || !plan_.columns_start_on_lines ||
         (reinterpret_cast<std::uintptr_t>(target) + target_shift_) % kCacheLine == 0;
}

void TileCopier::Plan(const Shape& extents, const std::byte* source, std::byte* target,
                      LoopNest nest, WriteMode mode) {
  extents_ = extents;
  plan_ = PlanCopy(source, target, std::move(nest), mode);
  source_shift_ = plan_.source - source;
  target_shift_ = plan_.target - target;
}

void TileCopier::Run(const std::byte* source, std::byte* target) {
  plan_.source = source + source_shift_;
  plan_.target = target + target_shift_;
  RunCopy(plan_);
}

WriteMode WriteModeFor(Index bytes) {
  // The source needs as much room again, and other cores have their share. A server's cache can be
  // huge, but is then hardly faster than its memory.
  static const Index most_cached = std::min(LastCacheBytes() / 4, Index{16} << 20);
  return bytes > most_cached ? WriteMode::kStreaming : WriteMode::kCached;
}

}  // namespace reaxis
