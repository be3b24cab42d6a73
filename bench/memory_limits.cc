#include "bench/memory_limits.h"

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

template <bool kPrefetch, bool kCopy>
void Sweep(const std::byte* from, std::byte* to, Index size) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto* source = reinterpret_cast<const std::uint8_t*>(from);
  auto* target = reinterpret_cast<std::uint8_t*>(to);
  auto seen = hn::Zero(d);
  Index line = 0;
#pragma GCC unroll 4
  for (; line + kLine <= size; line += kLine) {
    if (kPrefetch && line + kAhead < size) __builtin_prefetch(source + line + kAhead, 0, 2);
    for (std::size_t i = 0; i < kLine; i += hn::Lanes(d)) {
      const auto v = hn::Load(d, source + line + i);
      if constexpr (kCopy) {
        hn::Stream(v, d, target + line + i);
      } else {
        seen = hn::Xor(seen, v);
      }
    }
  }
  if constexpr (kCopy) {
    std::memcpy(to + line, from + line, size - line);
    hwy::FlushStream();
  }
  [[maybe_unused]] const volatile bool used = hn::AllTrue(d, hn::Eq(seen, hn::Zero(d)));
}

}  // namespace

std::vector<MemoryLoop> Sweeps(bool copy) {
  if (copy) return {&Sweep<false, true>, &Sweep<true, true>};
  return {&Sweep<false, false>, &Sweep<true, false>};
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
