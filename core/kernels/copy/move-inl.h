// Moving bytes by cache lines: prefetching them, copying them and streaming them past the cache.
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

// Hides how a pointer was computed. The compiler would otherwise keep each sum of it and an offset
// in a register of its own, and has too few for that.
template <typename T>
HWY_INLINE T* Opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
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

// Compilers split a memcpy of this size into narrower vectors than they need to.
template <Index kBytes>
HWY_INLINE void CopyFixed(const std::byte* from, std::byte* to) {
  if constexpr (kBytes <= 16) {
    std::memcpy(to, from, kBytes);
  } else {
    const hn::CappedTag<std::uint8_t, kBytes> d;
    for (std::size_t i = 0; i < kBytes; i += hn::Lanes(d)) {
      hn::StoreU(hn::LoadU(d, Bytes(from) + i), d, Bytes(to) + i);
    }
  }
}

// `to` is the start of a line.
HWY_INLINE void StreamLine(const std::byte* from, std::byte* to) {
  const hn::ScalableTag<std::uint8_t> d;
  for (std::size_t i = 0; i < kCacheLine; i += hn::Lanes(d)) {
    hn::Stream(hn::LoadU(d, Bytes(from) + i), d, Bytes(to) + i);
  }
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
