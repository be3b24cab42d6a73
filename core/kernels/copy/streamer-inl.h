// Streams the runs of one patch after another to the destination, in whole cache lines.
#if defined(REAXIS_KERNELS_COPY_STREAMER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_STREAMER_INL_H_
#undef REAXIS_KERNELS_COPY_STREAMER_INL_H_
#else
#define REAXIS_KERNELS_COPY_STREAMER_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "core/kernels/copy/prefetcher-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A run that ends within a line stays open: its last bytes are kept, until the patch that has the
// same place in the next tile completes the line. If that patch starts elsewhere, the bytes are
// written with ordinary stores, as is the start of a run that continues none.
class RunStreamer {
 public:
  explicit RunStreamer(const CopyPlan& plan)
      : offsets_(plan.run_offsets),
        pitch_(plan.run_pitch),
        places_(std::min(plan.places, CopyPlan::kMostOpenRuns / std::ssize(offsets_))),
        offsets_are_aligned_(
            std::ranges::all_of(offsets_, [](Index offset) { return offset % kCacheLine == 0; })) {
    std::fill_n(ends_, places_, nullptr);
  }

  // Writes `size` bytes of each run of a patch. Up to a line before and after each may be read.
  HWY_INLINE void Write(Index place, const std::byte* from, std::byte* to, Index size,
                        L2Prefetcher& prefetcher) {
    const bool is_whole_lines = size % kCacheLine == 0;
    if (offsets_are_aligned_ && is_whole_lines && LineOffset(to) == 0) {
      if (size == 2 * kCacheLine) return WriteAligned(from, to, 2 * kCacheLine, prefetcher);
      return WriteAligned(from, to, size, prefetcher);
    }
    if (place >= places_) place %= places_;
    Line* const kept = kept_ + place * std::ssize(offsets_);
    std::byte* const end = std::exchange(ends_[place], to + size);
    if (end == to && is_whole_lines) {
      if (size == 2 * kCacheLine) return Continue<true>(kept, from, to, 2 * kCacheLine, prefetcher);
      return Continue<true>(kept, from, to, size, prefetcher);
    }
    if (end == to) return Continue<false>(kept, from, to, size, prefetcher);
    if (end != nullptr) Close(kept, end);
    if (size < kCacheLine) return WriteShort(place, from, to, size);
    Open(kept, from, to, size, prefetcher);
  }

  // Writes all that is still held.
  void Finish() {
    for (Index place = 0; place < places_; ++place) {
      if (ends_[place] != nullptr) Close(kept_ + place * std::ssize(offsets_), ends_[place]);
    }
    for (Index i = 0; i < std::min(delayed_count_, kMostDelayed); ++i) delayed_[i].Store();
  }

 private:
  using Line = std::byte[kCacheLine];

  static HWY_INLINE void StreamLines(const std::byte* from, std::byte* to, Index size,
                                     L2Prefetcher& prefetcher) {
    for (Index done = 0; done < size; done += kCacheLine) {
      prefetcher.KeepUp();
      StreamLine(from + done, to + done);
    }
  }

  HWY_INLINE void WriteAligned(const std::byte* from, std::byte* to, Index size,
                               L2Prefetcher& prefetcher) const {
    const Index pitch = pitch_;
    for (const Index offset : offsets_) {
      StreamLines(from, to + offset, size, prefetcher);
      from += pitch;
    }
  }

  template <bool kIsWholeLines>
  HWY_INLINE void Continue(Line* kept, const std::byte* from, std::byte* to, Index size,
                           L2Prefetcher& prefetcher) const {
    const Index pitch = pitch_;
    for (const Index offset : offsets_) {
      const Index lead = LineOffset(to + offset);
      const std::byte* const first = from - lead;
      std::byte* const line = to + (offset - lead);
      const Index whole = kIsWholeLines ? size : (lead + size) & -kCacheLine;
      if (kIsWholeLines || whole > 0) {
        prefetcher.KeepUp();
        JoinLine<true>(*kept, lead, first, line);
        StreamLines(first + kCacheLine, line + kCacheLine, whole - kCacheLine, prefetcher);
        CopyFixed<kCacheLine>(first + whole, *kept);
      } else {
        JoinLine<false>(*kept, lead, first, *kept);
      }
      from += pitch;
      ++kept;
    }
  }

  HWY_INLINE void Open(Line* kept, const std::byte* from, std::byte* to, Index size,
                       L2Prefetcher& prefetcher) {
    for (const Index offset : offsets_) {
      const Index head = -LineOffset(to + offset) & (kCacheLine - 1);
      const Index whole = (size - head) & -kCacheLine;
      if (head > 0) StoreLater(from, to + offset, head);
      StreamLines(from + head, to + (offset + head), whole, prefetcher);
      CopyFixed<kCacheLine>(from + head + whole, *kept++);
      from += pitch_;
    }
  }

  // Runs this short may not reach the end of their first line, and so cannot stay open.
  HWY_NOINLINE void WriteShort(Index place, const std::byte* from, std::byte* to, Index size) {
    ends_[place] = nullptr;
    for (const Index offset : offsets_) {
      StoreLater(from, to + offset, size);
      from += pitch_;
    }
  }

  HWY_NOINLINE void Close(const Line* kept, std::byte* end) {
    for (const Index offset : offsets_) {
      const Index size = LineOffset(end + offset);
      if (size > 0) StoreLater(*kept, end + (offset - size), size);
      ++kept;
    }
  }

  struct PartialLine {
    void Store() const { std::memcpy(to, bytes, size); }

    std::byte bytes[kCacheLine];
    std::byte* to;
    Index size;
  };

  static constexpr Index kMostDelayed = 32;

  // The first `lead` bytes come from `head` and the others from `tail`. Joining them in memory
  // would make the load wait until every earlier store has left the core.
  template <bool kStream>
  static HWY_INLINE void JoinLine(const std::byte* head, Index lead, const std::byte* tail,
                                  std::byte* to) {
    const hn::ScalableTag<std::uint8_t> d;
    for (std::size_t i = 0; i < kCacheLine; i += hn::Lanes(d)) {
      const auto in_head = hn::LoadU(d, kHeadMasks.data() + kCacheLine - lead + i);
      const auto v = hn::Or(hn::And(in_head, hn::Load(d, Bytes(head) + i)),
                            hn::AndNot(in_head, hn::LoadU(d, Bytes(tail) + i)));
      if constexpr (kStream) {
        hn::Stream(v, d, Bytes(to) + i);
      } else {
        hn::Store(v, d, Bytes(to) + i);
      }
    }
  }

  // An ordinary store that misses the cache holds up all later ones. So this asks for the line now,
  // and stores the bytes some calls later.
  HWY_NOINLINE void StoreLater(const std::byte* from, std::byte* to, Index size) {
    PartialLine& line = delayed_[delayed_count_ % kMostDelayed];
    if (delayed_count_++ >= kMostDelayed) line.Store();
    __builtin_prefetch(to, 1);
    CopyFixed<kCacheLine>(from, line.bytes);
    line.to = to;
    line.size = size;
  }

  // A line of set bytes and a line of clear ones.
  static constexpr auto kHeadMasks = [] {
    std::array<std::uint8_t, 2 * kCacheLine> masks{};
    std::fill_n(masks.begin(), kCacheLine, 0xff);
    return masks;
  }();

  const std::span<const Index> offsets_;
  const Index pitch_;
  const Index places_;
  const bool offsets_are_aligned_;
  Index delayed_count_ = 0;
  PartialLine delayed_[kMostDelayed];
  // For each place, what `to` must be to continue its runs, or null if it has none.
  std::byte* ends_[CopyPlan::kMostOpenRuns];
  alignas(kCacheLine) Line kept_[CopyPlan::kMostOpenRuns];
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
