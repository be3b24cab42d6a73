// Spreads the prefetching of the next tile over the work on this one.
#if defined(REAXIS_KERNELS_COPY_PREFETCHER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_PREFETCHER_INL_H_
#undef REAXIS_KERNELS_COPY_PREFETCHER_INL_H_
#else
#define REAXIS_KERNELS_COPY_PREFETCHER_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kernels/copy/move-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A burst of prefetches stalls the processor as loads would, so the kernels ask for about as many
// lines as they write. This must stay in registers. A copy through memory may be stored in pieces
// and loaded whole, and such a load waits until every streaming store has left the core.
template <int kLocality>
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(const std::byte* start, std::span<const Index> lines)
      : start_(Address(start)), next_(lines.data()), end_(lines.data() + lines.size()) {}

  // Fetches as many lines as `kBytes` fill, and at least one, if that many are left.
  template <Index kBytes = kCacheLine>
  HWY_INLINE void KeepUp() {
    constexpr Index kLines = std::max<Index>(kBytes / kCacheLine, 1);
    if (kLines == 1 ? next_ == end_ : end_ - next_ < kLines) return;
#pragma GCC unroll 16
    for (Index i = 0; i < kLines; ++i) Fetch<kLocality>(start_ + next_[i]);
    next_ += kLines;
  }

  HWY_INLINE void Finish() {
    while (next_ != end_) KeepUp();
  }

 private:
  std::uintptr_t start_;
  const Index* next_;
  const Index* end_;
};

using L1Prefetcher = Prefetcher<3>;
using L2Prefetcher = Prefetcher<2>;

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
