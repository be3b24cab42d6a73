#include "core/exec/tiles/copier.h"

#include <unistd.h>

#include <algorithm>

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
                 std::span<const Index> source_strides, std::byte* destination,
                 std::span<const Index> destination_strides) {
  const LoopNest nest = SimplifyLoops(extents, source_strides, destination_strides, width);
  RunCopy(PlanCopy(nest, WriteMode::kCached), source, destination);
}

void TileCopier::Gather(const Shape& extents, Index width, const std::byte* source,
                        std::span<const Index> strides, std::byte* buffer) {
  RunCopy(PlanFor(extents, width, strides, true, WriteMode::kCached), source, buffer);
}

void TileCopier::Scatter(const Shape& extents, Index width, const std::byte* buffer,
                         std::byte* destination, std::span<const Index> strides, WriteMode mode) {
  RunCopy(PlanFor(extents, width, strides, false, mode), buffer, destination);
}

const CopyPlan& TileCopier::PlanFor(const Shape& extents, Index width,
                                    std::span<const Index> strides, bool gathers, WriteMode mode) {
  // Tiles that cut three axes have this many shapes.
  constexpr std::size_t kMostPlans = 8;
  auto kept = std::ranges::find_if(plans_, [&](const KeptPlan& other) {
    return other.extents == extents && std::ranges::equal(other.strides, strides) &&
           other.width == width && other.gathers == gathers && other.mode == mode;
  });
  if (kept == plans_.end()) {
    if (plans_.size() == kMostPlans) plans_.erase(plans_.begin());
    kept = plans_.insert(plans_.end(),
                         {extents, Indices(strides.begin(), strides.end()), width, gathers, mode});
  }
  // The first plan is made quickly. One that proves to be used often is worth a longer search.
  constexpr Index kOften = 16;
  if (const Index uses = kept->uses++; uses == 0 || uses == kOften) {
    const Indices dense = DenseStrides(extents, width);
    const LoopNest nest = gathers ? SimplifyLoops(extents, strides, dense, width)
                                  : SimplifyLoops(extents, dense, strides, width);
    kept->plan = PlanCopy(nest, mode, uses == 0 ? 4 : kOften * kOften);
  }
  return kept->plan;
}

WriteMode WriteModeFor(Index bytes) {
  // The source needs as much room again, and other cores have their share. A server's cache can be
  // huge, but is then hardly faster than its memory.
  static const Index most_cached = std::min(LastCacheBytes() / 4, Index{16} << 20);
  return bytes > most_cached ? WriteMode::kStreaming : WriteMode::kCached;
}

}  // namespace reaxis
