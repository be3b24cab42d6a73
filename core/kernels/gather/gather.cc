#include "core/kernels/gather/gather.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/gather/gather.cc"
#include "hwy/foreach_target.h"
// This comes after foreach_target.h, which includes this file once for each target.
#include "core/kernels/copy/move-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

// Prefetching this far ahead covers the latency of memory.
constexpr Index kAheadBytes = 4096;
constexpr Index kAheadCells = 48;

// For a width of kPart, or unless kIsExact, one below twice that, which takes two overlapping
// copies.
template <Index kPart, bool kIsExact>
void GatherNarrow(const std::byte* source, std::span<const Index> offsets, Index given_width,
                  std::byte* target) {
  const Index width = kIsExact ? kPart : given_width;
  const auto move = [&](Index cell) HWY_ATTR {
    const std::byte* const from = source + offsets[cell];
    std::byte* const to = target + cell * width;
    CopyFixed<kPart>(from, to);
    if constexpr (!kIsExact) CopyFixed<kPart>(from + width - kPart, to + width - kPart);
  };
  const Index count = std::ssize(offsets);
  Index cell = 0;
  // Cells that lie close together come with the lines of their neighbours.
  const auto is_far = [&](Index other) { return std::abs(offsets[other] - offsets[0]) > 1 << 16; };
  if (count > kAheadCells && (is_far(1) || is_far(count / 2) || is_far(count - 1))) {
    for (; cell < count - kAheadCells; ++cell) {
      Prefetch(source, offsets[cell + kAheadCells]);
      if (kPart >= 8) Prefetch(source, offsets[cell + kAheadCells] + width - 1);
      move(cell);
    }
  }
#pragma GCC unroll 8
  for (; cell < count; ++cell) move(cell);
}

template <Index kPart = kCacheLine / 2>
auto NarrowKernelFor(Index width) {
  if constexpr (kPart == 1) {
    return &GatherNarrow<1, true>;
  } else {
    if (width < kPart) return NarrowKernelFor<kPart / 2>(width);
    return width == kPart ? &GatherNarrow<kPart, true> : &GatherNarrow<kPart, false>;
  }
}

// Moves whole lines of the target. One that two cells share is put together first, since only whole
// lines can be streamed.
template <bool kStreams>
void GatherWide(const std::byte* source, std::span<const Index> offsets, Index width,
                std::byte* target) {
  const auto put = [](const std::byte* from, std::byte* to) HWY_ATTR {
    kStreams ? StreamLine(from, to) : CopyFixed<kCacheLine>(from, to);
  };
  const Index last = std::ssize(offsets) - 1;
  const Index cells_ahead = kAheadBytes / width;
  const Index bytes_ahead = cells_ahead > 0 ? 0 : kAheadBytes;
  Index done = (kCacheLine - LineOffset(target)) % kCacheLine;  // Of the current cell.
  std::memcpy(target, source + offsets[0], done);
  for (Index cell = 0; cell <= last; ++cell, target += width) {
    const std::byte* const from = source + offsets[cell];
    const Index ahead = offsets[std::min(cell + cells_ahead, last)] + bytes_ahead;
    const Index next = offsets[std::min(cell + 1, last)];
    Prefetch(source, ahead);
    for (; done + kCacheLine <= width; done += kCacheLine) {
      const Index beyond = done + bytes_ahead - width;
      Prefetch(source, beyond < 0 ? ahead + done + kCacheLine - 1 : next + beyond);
      put(from + done, target + done);
    }
    if (cells_ahead > 0) Prefetch(source, ahead + width - 1);
    const Index rest = width - done;
    if (rest > 0 && cell == last) {
      std::memcpy(target + done, from + done, rest);
    } else if (rest > 0) {
      std::byte joint[2 * kCacheLine];
      CopyFixed<kCacheLine>(from + width - kCacheLine, joint);
      CopyFixed<kCacheLine>(source + next, joint + kCacheLine);
      put(joint + kCacheLine - rest, target + done);
    }
    done = (kCacheLine - rest) % kCacheLine;
  }
}

}  // namespace

void IndicesToOffsets(std::span<Index> indices, const Index* corners, Index extent, Index step) {
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Index position = indices[i] + (indices[i] < 0 ? extent : 0);
    indices[i] = corners[i] + std::clamp<Index>(position, 0, extent - 1) * step;
  }
}

void GatherCells(const std::byte* source, std::span<const Index> offsets, Index width,
                 std::byte* target, WriteMode mode) {
  if (width < kCacheLine) {
    NarrowKernelFor(width)(source, offsets, width, target);
  } else if (mode == WriteMode::kStreaming) {
    GatherWide<true>(source, offsets, width, target);
  } else {
    GatherWide<false>(source, offsets, width, target);
  }
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(GatherCells);
HWY_EXPORT(IndicesToOffsets);

void IndicesToOffsets(std::span<Index> indices, const Index* corners, Index extent, Index step) {
  HWY_DYNAMIC_DISPATCH(IndicesToOffsets)(indices, corners, extent, step);
}

void GatherCells(const std::byte* source, std::span<const Index> offsets, Index width,
                 std::byte* target, WriteMode mode) {
  HWY_DYNAMIC_DISPATCH(GatherCells)(source, offsets, width, target, mode);
}

}  // namespace reaxis
#endif
