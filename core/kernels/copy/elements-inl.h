// The kernel that moves one element at a time, of any width and with any strides.
#if defined(REAXIS_KERNELS_COPY_ELEMENTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_ELEMENTS_INL_H_
#undef REAXIS_KERNELS_COPY_ELEMENTS_INL_H_
#else
#define REAXIS_KERNELS_COPY_ELEMENTS_INL_H_
#endif

#include <cstddef>
#include <cstring>
#include <span>

#include "core/kernels/copy/move.h"
#include "core/kernels/copy/prefetcher-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A mover copies one element. Its CopyLoosely may take along up to as many bytes again from behind
// the element. This mover is for a width that is known when compiling.
template <Index kWidth>
struct ExactMover {
  static constexpr Index kMostBytes = kWidth;
  static constexpr bool kIsExact = true;
  static HWY_INLINE void Copy(const std::byte* from, std::byte* to, Index) {
    std::memcpy(to, from, kWidth);
  }
  static constexpr auto CopyLoosely = Copy;
};

// For a width from kHalf to twice that, it makes two copies that overlap.
template <Index kHalf>
struct OverlapMover {
  static constexpr Index kMostBytes = 2 * kHalf;
  static constexpr bool kIsExact = false;
  static HWY_INLINE void Copy(const std::byte* from, std::byte* to, Index width) {
    CopyFixed<kHalf>(from, to);
    CopyFixed<kHalf>(from + width - kHalf, to + width - kHalf);
  }
  static HWY_INLINE void CopyLoosely(const std::byte* from, std::byte* to, Index) {
    CopyFixed<2 * kHalf>(from, to);
  }
};

// For a cache line or more.
struct LineMover {
  static constexpr Index kMostBytes = 0;
  static constexpr bool kIsExact = false;
  static HWY_INLINE void Copy(const std::byte* from, std::byte* to, Index width) {
    for (Index done = 0; done < width - kCacheLine; done += kCacheLine) {
      CopyFixed<kCacheLine>(from + done, to + done);
    }
    CopyFixed<kCacheLine>(from + width - kCacheLine, to + width - kCacheLine);
  }
  static constexpr auto CopyLoosely = Copy;
};

// A loop that the compiler turns into vector stores.
template <Index kWidth>
HWY_INLINE void Fill(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) std::memcpy(to + i * kWidth, from, kWidth);
}

template <typename Mover>
void MoveElements(const Move& move, const std::byte* source, std::byte* destination,
                  const std::byte* upcoming, std::span<const Index> lines) {
  L1Prefetcher prefetcher(upcoming, lines);
  constexpr Index kUnrolled = Mover::kMostBytes == 0 ? 1 : 4;
  const Loop line = move.line;
  const Index width = move.width;
  const bool dense = line.destination_stride == width;
  // The next element of the line lies behind each of these, and mends what it spoils.
  const Index loose = Mover::kIsExact || Mover::kMostBytes == 0 ? line.extent
                      : dense && line.source_stride >= width    ? line.extent - 1
                                                                : 0;
  for (const Move::Offsets repeat : move.repeats) {
    const std::byte* const from = source + repeat.source;
    std::byte* const to = destination + repeat.destination;
    if constexpr (Mover::kIsExact) {
      if (dense && line.source_stride == 0) {
        Fill<Mover::kMostBytes>(from, to, line.extent);
        continue;
      }
    }
    Index load = 0;
    Index store = 0;
    Index done = 0;
    for (; done + kUnrolled <= loose; done += kUnrolled) {
      if constexpr (Mover::kMostBytes == 0) {
        for (Index bytes = 0; bytes < width; bytes += kCacheLine) prefetcher.KeepUp();
      } else {
        prefetcher.KeepUp<kUnrolled * Mover::kMostBytes>();
      }
      for (Index i = 0; i < kUnrolled; ++i) {
        Mover::CopyLoosely(from + load, to + store, width);
        load += line.source_stride;
        store += line.destination_stride;
      }
    }
    for (; done < line.extent; ++done) {
      Mover::Copy(from + load, to + store, width);
      load += line.source_stride;
      store += line.destination_stride;
    }
  }
  prefetcher.Finish();
}

inline auto MoveElementsFor(Index width) {
  if (width == 1) return &MoveElements<ExactMover<1>>;
  if (width == 2) return &MoveElements<ExactMover<2>>;
  if (width == 4) return &MoveElements<ExactMover<4>>;
  if (width == 8) return &MoveElements<ExactMover<8>>;
  if (width == 16) return &MoveElements<ExactMover<16>>;
  if (width < 4) return &MoveElements<OverlapMover<2>>;
  if (width < 8) return &MoveElements<OverlapMover<4>>;
  if (width < 16) return &MoveElements<OverlapMover<8>>;
  if (width <= 32) return &MoveElements<OverlapMover<16>>;
  if (width < kCacheLine) return &MoveElements<OverlapMover<32>>;
  return &MoveElements<LineMover>;
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
