#include "core/kernels/pairs/sift.h"

#include <bit>
#include <type_traits>

#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/pairs/sift.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
Index SiftAs(const Sieve sieve, const std::byte* scores, Index count, std::int32_t* positions) {
  const hn::CappedTag<float, Sieve::kMultiple> d;
  const hn::Rebind<T, decltype(d)> given;
  constexpr Index kLanes = hn::MaxLanes(d);
  const auto sign = hn::Set(d, sieve.sign);
  Index found = 0;
  Index done = 0;
  Index phase = 0;
  for (; done + kLanes <= count; done += kLanes) {
    const auto loaded = hn::LoadU(given, reinterpret_cast<const T*>(scores) + done);
    auto values = hn::BitCast(d, loaded);
    if constexpr (std::is_integral_v<T>) values = hn::ConvertTo(d, loaded);
    const auto fails = hn::Lt(hn::Mul(values, sign), hn::LoadU(d, sieve.thresholds + phase));
    phase = phase + kLanes == sieve.period ? 0 : phase + kLanes;
    if (HWY_LIKELY(hn::AllTrue(d, fails))) continue;
    std::uint8_t bytes[8] = {};
    hn::StoreMaskBits(d, hn::Not(fails), bytes);
    for (unsigned bits = bytes[0] | bytes[1] << 8; bits != 0; bits &= bits - 1) {
      positions[found++] = static_cast<std::int32_t>(done + std::countr_zero(bits));
    }
  }
  for (; done < count; ++done, ++phase) {
    if (static_cast<float>(ReadNumber<T>(scores, done)) * sieve.sign < sieve.thresholds[phase]) {
      continue;
    }
    positions[found++] = static_cast<std::int32_t>(done);
  }
  return found;
}

}  // namespace

Index Sift(const Sieve& sieve, DType dtype, const std::byte* scores, Index count,
           std::int32_t* positions) {
  return dtype == DType::kInt32 ? SiftAs<std::int32_t>(sieve, scores, count, positions)
                                : SiftAs<float>(sieve, scores, count, positions);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(Sift);

Index Sift(const Sieve& sieve, DType dtype, const std::byte* scores, Index count,
           std::int32_t* positions) {
  return HWY_DYNAMIC_DISPATCH(Sift)(sieve, dtype, scores, count, positions);
}

}  // namespace reaxis
#endif
