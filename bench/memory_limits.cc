#include "bench/memory_limits.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/memory_limits.cc"
#include "hwy/cache_control.h"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::testing::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Index kLine = 64;
constexpr Index kAhead = 4096;

template <bool kPrefetch>
void Copy(const std::byte* from, std::byte* to, Index size) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto* source = reinterpret_cast<const std::uint8_t*>(from);
  auto* target = reinterpret_cast<std::uint8_t*>(to);
  Index line = 0;
#pragma GCC unroll 4
  for (; line + kLine <= size; line += kLine) {
    if (kPrefetch && line + kAhead < size) __builtin_prefetch(source + line + kAhead, 0, 2);
    for (std::size_t i = 0; i < kLine; i += hn::Lanes(d)) {
      hn::Stream(hn::Load(d, source + line + i), d, target + line + i);
    }
  }
  std::memcpy(to + line, from + line, size - line);
  hwy::FlushStream();
}

// Cuts the memory into kStreams parts, and reads a line of each in turn. A processor follows
// several streams at once, and so keeps more loads in flight than it does for one.
template <Index kStreams, bool kPrefetch>
void Read(const std::byte* from, std::byte*, Index size) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto* source = reinterpret_cast<const std::uint8_t*>(from);
  const Index part = size / kStreams / kLine * kLine;
  auto seen = hn::Zero(d);
  for (Index line = 0; line < part; line += kLine) {
#pragma GCC unroll 8
    for (Index stream = 0; stream < kStreams; ++stream) {
      const Index at = stream * part + line;
      if (kPrefetch) {
        __builtin_prefetch(source + std::min(at + 2 * kAhead / kStreams, size), 0,
                           kStreams == 1 ? 3 : 2);
      }
      auto whole_line = hn::Load(d, source + at);
      for (std::size_t i = hn::Lanes(d); i < kLine; i += hn::Lanes(d)) {
        whole_line = hn::Xor(whole_line, hn::Load(d, source + at + i));
      }
      seen = hn::Xor(seen, whole_line);
    }
  }
  [[maybe_unused]] const volatile bool used = hn::AllTrue(d, hn::Eq(seen, hn::Zero(d)));
}

}  // namespace

std::vector<MemoryLoop> Sweeps(bool copy) {
  if (copy) return {&Copy<false>, &Copy<true>};
  return {&Read<1, false>, &Read<1, true>,  &Read<4, false>,
          &Read<4, true>,  &Read<8, false>, &Read<8, true>};
}

}  // namespace reaxis::testing::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis::testing {

HWY_EXPORT(Sweeps);

std::vector<MemoryLoop> CopyLoops() {
  std::vector<MemoryLoop> loops = HWY_DYNAMIC_DISPATCH(Sweeps)(true);
  loops.push_back(
      [](const std::byte* from, std::byte* to, Index size) { std::memcpy(to, from, size); });
  return loops;
}

std::vector<MemoryLoop> ReadLoops() { return HWY_DYNAMIC_DISPATCH(Sweeps)(false); }

}  // namespace reaxis::testing
#endif
