// Moving bytes: single elements of any width, and runs that bypass the cache.
#if defined(REAXIS_KERNELS_MOVE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_MOVE_INL_H_
#undef REAXIS_KERNELS_MOVE_INL_H_
#else
#define REAXIS_KERNELS_MOVE_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/kernels/copy/copy.h"
#include "hwy/cache_control.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

HWY_INLINE const std::uint8_t* Bytes(const std::byte* at) {
  return reinterpret_cast<const std::uint8_t*>(at);
}
HWY_INLINE std::uint8_t* Bytes(std::byte* at) { return reinterpret_cast<std::uint8_t*>(at); }

HWY_INLINE std::uintptr_t Address(const std::byte* at) {
  return reinterpret_cast<std::uintptr_t>(at);
}

// How far into its cache line the address is.
HWY_INLINE Index LineOffset(const std::byte* at) {
  return static_cast<Index>(Address(at) % kCacheLine);
}

// Locality 3 fetches into L1, and 2 into L2, which can wait for several times as many lines.
template <int kLocality>
HWY_INLINE void Fetch(std::uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a pointer may not leave its array, but this may.
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, kLocality);
}

HWY_INLINE void Prefetch(const std::byte* at, Index offset) { Fetch<2>(Address(at) + offset); }

HWY_INLINE void MoveLine(const std::byte* from, std::byte* to) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t i = 0; i < kCacheLine; i += hn::Lanes(d)) {
    hn::StoreU(hn::LoadU(d, Bytes(from) + i), d, Bytes(to) + i);
  }
}

// `to` is the start of a line.
HWY_INLINE void StreamLine(const std::byte* from, std::byte* to) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t i = 0; i < kCacheLine; i += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, Bytes(from) + i), d, Bytes(to) + i);
  }
}

// Movers copy one element; MoveLoosely may take part of the next along. This one is for a width
// that is known when compiling.
template <Index kWidth>
struct ExactMover {
  static constexpr Index Width(Index) { return kWidth; }
  static HWY_INLINE void Move(const std::byte* from, std::byte* to, Index) {
    std::memcpy(to, from, kWidth);
  }
  static constexpr auto MoveLoosely = Move;
};

// For a width from kHalf to twice that: two moves that overlap.
template <Index kHalf>
struct OverlapMover {
  static constexpr Index Width(Index width) { return width; }
  static HWY_INLINE void Move(const std::byte* from, std::byte* to, Index width) {
    std::memcpy(to, from, kHalf);
    std::memcpy(to + width - kHalf, from + width - kHalf, kHalf);
  }
  static HWY_INLINE void MoveLoosely(const std::byte* from, std::byte* to, Index) {
    std::memcpy(to, from, 2 * kHalf);
  }
};

// For a line or more.
struct LineMover {
  static constexpr Index Width(Index width) { return width; }
  static HWY_INLINE void Move(const std::byte* from, std::byte* to, Index width) {
    for (Index done = 0; done < width - kCacheLine; done += kCacheLine) {
      MoveLine(from + done, to + done);
    }
    MoveLine(from + width - kCacheLine, to + width - kCacheLine);
  }
  static constexpr auto MoveLoosely = Move;
};

// Returns Kernel<Mover>::Run for the mover that suits the width.
template <template <typename> class Kernel>
auto ForWidth(Index width) {
  if (width == 1) return &Kernel<ExactMover<1>>::Run;
  if (width == 2) return &Kernel<ExactMover<2>>::Run;
  if (width == 4) return &Kernel<ExactMover<4>>::Run;
  if (width == 8) return &Kernel<ExactMover<8>>::Run;
  if (width == 16) return &Kernel<ExactMover<16>>::Run;
  if (width < 4) return &Kernel<OverlapMover<2>>::Run;
  if (width < 8) return &Kernel<OverlapMover<4>>::Run;
  if (width < 16) return &Kernel<OverlapMover<8>>::Run;
  if (width <= 32) return &Kernel<OverlapMover<16>>::Run;
  if (width < kCacheLine) return &Kernel<OverlapMover<32>>::Run;
  return &Kernel<LineMover>::Run;
}

// Streams the whole lines of a run, and stores the rest as usual: a partial line that is streamed
// costs as much as dozens of whole ones. `ahead` is where the source will be read a little later.
HWY_INLINE void StreamRun(const std::byte* from, std::byte* to, Index size, Index ahead = 0) {
  Index done = std::min((kCacheLine - LineOffset(to)) % kCacheLine, size);
  if (done > 0) std::memcpy(to, from, done);
  for (; done + kCacheLine <= size; done += kCacheLine) {
    if (ahead != 0) Prefetch(from, done + ahead);
    StreamLine(from + done, to + done);
  }
  if (done < size) std::memcpy(to + done, from + done, size - done);
}

// Fetches the partial lines at the ends of a run, whose stores would hold up all later ones.
HWY_INLINE void PrefetchEnds(std::byte* run, Index size) {
  if (LineOffset(run) != 0) __builtin_prefetch(run, 1);
  if (LineOffset(run + size) != 0) __builtin_prefetch(run + size - 1, 1);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
