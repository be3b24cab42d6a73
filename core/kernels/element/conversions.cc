// The loops that change an element's dtype or byte order, and the arithmetic of affine, which ends
// in such a change.
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/kernels/element/kernels.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/element/conversions.cc"
#include "hwy/foreach_target.h"
// This comes after foreach_target.h, which includes this file once for each target.
#include "core/kernels/element/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Float16 = SmallFloatNumber<5, 10>;
using Bfloat16 = SmallFloatNumber<8, 7>;

// Older x86 targets have neither fused multiplication nor conversions of float16.
constexpr bool kIsModern = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX2;

template <typename Number, typename Wide>
HWY_INLINE Wide Widen(typename Number::Bits bits) {
  return static_cast<Wide>(Number::Widen(bits));
}

template <typename Carrier, typename Number>
HWY_INLINE typename Number::Bits Narrow(Carrier value) {
  return Number::Narrow(value);
}

// The float32 that any narrower float rounds as it would round `value` itself. It has 13 bits, two
// more than float16, and the last of them is set if any were lost.
template <typename Carrier>
HWY_INLINE float Shorten(Carrier value) {
  constexpr std::uint64_t kLost = (std::uint64_t{1} << 40) - 1;
  const auto bits = std::bit_cast<std::uint64_t>(Sticky(value));
  return static_cast<float>(std::bit_cast<double>((bits | ((bits & kLost) + kLost)) & ~kLost));
}

// The processor's own instruction takes subnormal numbers for zero, and is hardly quicker.
HWY_INLINE std::uint16_t ToBfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = bits + 0x7fff + (bits >> 16 & 1);
  return (std::isnan(value) ? (bits & 0x80000000) | 0x7fc00000 : rounded) >> 16;
}

// Gives every NaN the payload that the loops without hardware give it.
template <typename V>
HWY_INLINE V WithPlainNan(V v) {
  const hn::DFromV<V> d;
  const V nan = hn::Set(d, std::numeric_limits<float>::quiet_NaN());
  return hn::IfThenElse(hn::IsNaN(v), hn::CopySignToAbs(nan, v), v);
}

void FromFloat16(const std::byte* const* arguments, std::byte* result, Index count) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<hwy::float16_t, decltype(d)> half;
  const auto* from = reinterpret_cast<const hwy::float16_t*>(arguments[0]);
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    hn::StoreU(WithPlainNan(hn::PromoteTo(d, hn::LoadU(half, from + i))), d,
               reinterpret_cast<float*>(result) + i);
  }
  const std::byte* rest = arguments[0] + 2 * i;
  LoopOf<Widen<Float16, float>>()(&rest, result + 4 * i, count - i);
}

void ToFloat16(const std::byte* const* arguments, std::byte* result, Index count) {
  const hn::ScalableTag<float> d;
  const hn::Rebind<hwy::float16_t, decltype(d)> half;
  const auto* from = reinterpret_cast<const float*>(arguments[0]);
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    hn::StoreU(hn::DemoteTo(half, WithPlainNan(hn::LoadU(d, from + i))), half,
               reinterpret_cast<hwy::float16_t*>(result) + i);
  }
  const std::byte* rest = arguments[0] + 4 * i;
  LoopOf<Narrow<float, Float16>>()(&rest, result + 2 * i, count - i);
}

template <typename Float>
HWY_INLINE Float RoundToWhole(Float value) {
  return std::nearbyint(value);
}

// From float32 to an integer of one or two bytes, as in quantising, in one loop.
template <typename Integer, bool kNearest>
HWY_INLINE Integer Quantize(float value) {
  constexpr float kLowest = std::numeric_limits<Integer>::min();
  constexpr float kHighest = std::numeric_limits<Integer>::max();
  const float number = std::isnan(value) ? 0 : value;
  const float above = number > kLowest ? number : kLowest;
  const float within = above < kHighest ? above : kHighest;
  return static_cast<Integer>(static_cast<int>(kNearest ? std::nearbyint(within) : within));
}

template <typename Float>
void AddImaginaryZero(const std::byte* const* arguments, std::byte* result, Index count) {
  const std::byte* from = arguments[0];
  for (Index i = 0; i < count; ++i) {
    WriteNumber(result, 2 * i, ReadNumber<Float>(from, i));
    WriteNumber(result, 2 * i + 1, Float{0});
  }
}

template <typename Float>
void SpreadNan(const std::byte* const* arguments, std::byte* result, Index count) {
  for (Index i = 0; i < 2 * count; ++i) {
    const auto other = ReadNumber<Float>(arguments[0], i ^ 1);
    WriteNumber(result, i, std::isnan(other) ? other : ReadNumber<Float>(arguments[0], i));
  }
}

HWY_INLINE std::uint16_t Swap16(std::uint16_t bits) { return __builtin_bswap16(bits); }
HWY_INLINE std::uint32_t Swap32(std::uint32_t bits) { return __builtin_bswap32(bits); }
HWY_INLINE std::uint64_t Swap64(std::uint64_t bits) { return __builtin_bswap64(bits); }

// With kShortens, the result is on its way to a narrower float.
template <bool kShortens>
struct Affine {
  static HWY_INLINE float Round(double value) {
    return kShortens ? Shorten(value) : static_cast<float>(value);
  }
  static HWY_INLINE float Times(float x, double factor) { return Round(x * factor); }
  static HWY_INLINE float Scale(float x, double factor, double term) {
    return Round(x * factor + term);
  }
  // A product with the reciprocal, corrected once by its exact remainder, is the correctly rounded
  // quotient (Markstein). Zeros and infinities have no remainder, and keep their signs.
  static HWY_INLINE float Standardize(float x, double mean, double std, double reciprocal) {
    const double dividend = x - mean;
    if constexpr (!kIsModern) return Round(dividend / std);
    const double estimate = dividend * reciprocal;
    const double remainder = std::fma(-estimate, std, dividend);
    const double corrected = std::fma(remainder, reciprocal, estimate);
    return Round(std::abs(remainder) > 0 ? corrected : estimate);
  }

  static ElementKernel Find(ElementOp op) {
    if (op == ElementOp::kTimes) return LoopOf<Times>();
    return op == ElementOp::kScale ? LoopOf<Scale>() : LoopOf<Standardize>();
  }
};

bool IsSmallFloat(DType dtype) { return IsFloat(dtype) && ElementSize(dtype) < 4; }

// Adds the loop from a carrier to a real dtype.
template <typename Carrier>
void AddNarrowing(DType to, bool nearest, KernelCalls& calls) {
  WithNumber(to, [&]<typename To>(To) {
    using Bits = typename To::Bits;
    constexpr bool kFromFloat32 = std::is_same_v<Carrier, float>;
    const auto add = [&](ElementKernel kernel) { calls.push_back({kernel, sizeof(Bits)}); };
    if constexpr (std::is_same_v<typename To::Carrier, float> && sizeof(Bits) < 4) {
      if constexpr (!kFromFloat32) calls.push_back({LoopOf<Shorten<Carrier>>(), sizeof(float)});
      if constexpr (std::is_same_v<To, Bfloat16>) {
        add(LoopOf<ToBfloat16>());
      } else {
        add(std::is_same_v<To, Float16> && kIsModern ? &ToFloat16 : LoopOf<Narrow<float, To>>());
      }
    } else if constexpr (kFromFloat32 && sizeof(Bits) < 4 && !std::is_same_v<To, BoolNumber>) {
      add(nearest ? LoopOf<Quantize<Bits, true>>() : LoopOf<Quantize<Bits, false>>());
    } else if constexpr (!std::is_same_v<Bits, Carrier>) {
      if constexpr (std::is_floating_point_v<Carrier>) {
        if (nearest && IsInteger(to)) {
          calls.push_back({LoopOf<RoundToWhole<Carrier>>(), sizeof(Carrier)});
        }
      }
      add(LoopOf<Narrow<Carrier, To>>());
    }
  });
}

KernelCalls ConvertReal(DType from, DType to, bool nearest) {
  KernelCalls calls;
  WithNumber(from, [&]<typename From>(From) {
    using Carrier = typename From::Carrier;
    if constexpr (std::is_same_v<From, Float16> && kIsModern) {
      calls.push_back({&FromFloat16, sizeof(float)});
    } else if constexpr (!std::is_same_v<typename From::Bits, Carrier>) {
      if (to == DType::kFloat64) return calls.push_back({LoopOf<Widen<From, double>>(), 8});
      // float32 holds every number of one or two bytes.
      if (to == DType::kFloat32 || (IsFloat(to) && ElementSize(from) < 4)) {
        calls.push_back({LoopOf<Widen<From, float>>(), sizeof(float)});
        return AddNarrowing<float>(to, nearest, calls);
      }
      calls.push_back({LoopOf<Widen<From, Carrier>>(), sizeof(Carrier)});
    }
    AddNarrowing<Carrier>(to, nearest, calls);
  });
  return calls;
}

KernelCalls Convert(DType from, DType to, bool nearest) {
  KernelCalls calls = ConvertReal(PartType(from), PartType(to), nearest);
  if (IsComplex(from)) {
    for (KernelCall& call : calls) call = {call.kernel, 2 * call.result_width, 2};
  } else if (IsComplex(to)) {
    calls.push_back({to == DType::kComplex64 ? &AddImaginaryZero<float> : &AddImaginaryZero<double>,
                     ElementSize(to)});
  }
  return calls;
}

KernelCall SwapBytes(DType dtype) {
  const Index part = ElementSize(PartType(dtype));
  const std::array loops = {LoopOf<Swap16>(), LoopOf<Swap32>(), LoopOf<Swap64>()};
  return {loops[part / 4], ElementSize(dtype), ElementSize(dtype) / part};
}

}  // namespace

KernelCalls FindConversion(ElementOp op, DType from, DType to) {
  switch (op) {
    case ElementOp::kConvert:
    case ElementOp::kConvertToNearest:
      return Convert(from, to, op == ElementOp::kConvertToNearest);
    case ElementOp::kSwapBytes:
      return {SwapBytes(to)};
    case ElementOp::kSpreadNan:
      return {{to == DType::kComplex64 ? &SpreadNan<float> : &SpreadNan<double>, ElementSize(to)}};
    default:
      KernelCalls calls = {
          {IsSmallFloat(to) ? Affine<true>::Find(op) : Affine<false>::Find(op), sizeof(float)}};
      AddNarrowing<float>(to, /*nearest=*/false, calls);
      return calls;
  }
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(FindConversion);

KernelCalls FindConversion(ElementOp op, DType from, DType to) {
  return HWY_DYNAMIC_DISPATCH(FindConversion)(op, from, to);
}

}  // namespace reaxis
#endif
