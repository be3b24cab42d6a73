// The loops that change an element's dtype or byte order.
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
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/element/floats-inl.h"
#include "core/kernels/element/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

template <typename Number, typename Wide>
HWY_INLINE Wide Widen(typename Number::Bits bits) {
  return static_cast<Wide>(Number::Widen(bits));
}

template <typename Carrier, typename Number>
HWY_INLINE typename Number::Bits Narrow(Carrier value) {
  return Number::Narrow(value);
}

template <typename Carrier>
HWY_INLINE float Shorten(Carrier value) {
  const auto bits = std::bit_cast<std::uint64_t>(Sticky(value));
  const std::uint64_t marked = bits | ((bits & kShortenedBits) + kShortenedBits);
  return static_cast<float>(std::bit_cast<double>(marked & ~kShortenedBits));
}

// Makes float64 whole, which float32 then holds as far as a store of Integers cares.
template <bool kNearest>
struct WholeFloat64s {
  static constexpr Index kWidth = 8;
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    const hn::Half<D> half;
    const auto low = LoadAs<double>(half, from);
    const auto high = LoadAs<double>(half, from + kWidth * hn::Lanes(half));
    return hn::Combine(d, hn::DemoteTo(half, kNearest ? hn::Round(high) : hn::Trunc(high)),
                       hn::DemoteTo(half, kNearest ? hn::Round(low) : hn::Trunc(low)));
  }
};

// Both kinds of float8 go by way of float16, which the processor converts. Only where kIsModern.
struct Float8E5m2s {
  [[maybe_unused]] static constexpr Index kWidth = 1;
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    const hn::Rebind<std::uint16_t, D> words;
    const auto bits = hn::ShiftLeft<8>(hn::PromoteTo(words, LoadAs<std::uint8_t>(d, from)));
    return WithPlainNan(hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits)));
  }
};

struct Float8E4m3s {
  [[maybe_unused]] static constexpr Index kWidth = 1;
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    const hn::Rebind<std::int16_t, D> words;
    // The sign is extended into the two highest bits, of which float16's exponent takes one.
    const auto shifted = hn::ShiftLeft<7>(hn::PromoteTo(words, LoadAs<std::int8_t>(d, from)));
    const auto bits = hn::AndNot(hn::Set(words, 0x4000), shifted);
    const auto half = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
    // The biases of the exponents differ by 8. The code of NaN then stands for 480.
    const auto value = hn::Mul(half, hn::Set(d, 256.0f));
    const auto nan = hn::CopySignToAbs(hn::Set(d, std::numeric_limits<float>::quiet_NaN()), value);
    return hn::IfThenElse(hn::Eq(hn::Abs(value), hn::Set(d, 480.0f)), nan, value);
  }
};

template <typename In, typename Out>
struct CastBody {
  using D = hn::ScalableTag<float>;
  static constexpr std::array kWidths = {In::kWidth, Out::kWidth};

  HWY_INLINE explicit CastBody(const std::byte* const* arguments) : from(arguments[0]) {}
  HWY_INLINE void Run(Index i, std::byte* result) const {
    Out::Store(In::Load(D(), from + i * In::kWidth), D(), result + i * Out::kWidth);
  }

  const std::byte* from;
};

template <typename In, typename Out>
KernelCall Cast() {
  return {&VectorLoop<CastBody<In, Out>>, Out::kWidth};
}

// From a float to an integer of one or two bytes.
template <typename T, bool kNearest>
KernelCall Quantize(DType from) {
  using Out = Integers<T, kNearest>;
  if (from == DType::kFloat64) return Cast<WholeFloat64s<kNearest>, Integers<T, true>>();
  if (from == DType::kBfloat16) return Cast<Bfloat16s, Out>();
  if (from == DType::kFloat16 && kIsModern) return Cast<Float16s, Out>();
  return from == DType::kFloat32 ? Cast<Float32s, Out>() : KernelCall();
}

template <typename T>
KernelCall Quantize(DType from, bool nearest) {
  return nearest ? Quantize<T, true>(from) : Quantize<T, false>(from);
}

// The casts that the compiler would not vectorise well. Has no kernel for any other.
KernelCall FindByHand(DType from, DType to, bool nearest) {
  using enum DType;
  if (to == kInt8) return Quantize<std::int8_t>(from, nearest);
  if (to == kUint8) return Quantize<std::uint8_t>(from, nearest);
  if (to == kInt16) return Quantize<std::int16_t>(from, nearest);
  if (to == kUint16) return Quantize<std::uint16_t>(from, nearest);
  if (from == kFloat32 && to == kBfloat16) return Cast<Float32s, Bfloat16s>();
  if constexpr (kIsModern) {
    if (from == kFloat8E4m3fn && to == kFloat32) return Cast<Float8E4m3s, Float32s>();
    if (from == kFloat8E5m2 && to == kFloat32) return Cast<Float8E5m2s, Float32s>();
    if (from == kFloat32 && to == kFloat16) return Cast<Float32s, Float16s>();
    if (from == kFloat16 && to == kFloat32) return Cast<PlainFloat16s, Float32s>();
    if (from == kFloat16 && to == kBfloat16) return Cast<Float16s, Bfloat16s>();
    if (from == kBfloat16 && to == kFloat16) return Cast<Bfloat16s, Float16s>();
  }
  return {};
}

template <typename Float>
HWY_INLINE Float RoundToWhole(Float value) {
  return std::nearbyint(value);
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

// Adds the first loop on the way from one real dtype to another, and returns the dtype it gives.
template <typename From>
DType AddNextLoop(DType from, DType to, bool nearest, KernelCalls& calls) {
  using Carrier = typename From::Carrier;
  const auto add = [&](KernelCall call, DType result) {
    calls.push_back(call);
    return result;
  };
  if (const KernelCall call = FindByHand(from, to, nearest); call.kernel) return add(call, to);
  if constexpr (!std::is_same_v<typename From::Bits, Carrier>) {
    const KernelCall by_hand = FindByHand(from, DType::kFloat32, nearest);
    if (by_hand.kernel) return add(by_hand, DType::kFloat32);
    if (to == DType::kFloat64) return add(LoopOf<Widen<From, double>>(), to);
    // float32 holds every number of one or two bytes.
    if (to == DType::kFloat32 || IsFloat(from) || (IsFloat(to) && ElementSize(from) < 4)) {
      return add(LoopOf<Widen<From, float>>(), DType::kFloat32);
    }
    return add(LoopOf<Widen<From, Carrier>>(),
               sizeof(Carrier) == 4 ? DType::kInt32 : DType::kInt64);
  } else {
    return WithNumber(to, [&]<typename To>(To) {
      if constexpr (std::is_floating_point_v<Carrier>) {
        if (nearest && IsInteger(to)) calls.push_back(LoopOf<RoundToWhole<Carrier>>());
      }
      if constexpr (std::is_same_v<typename To::Carrier, float> && sizeof(typename To::Bits) < 4 &&
                    !std::is_same_v<Carrier, float>) {
        return add(LoopOf<Shorten<Carrier>>(), DType::kFloat32);
      } else {
        return add(LoopOf<Narrow<Carrier, To>>(), to);
      }
    });
  }
}

KernelCalls Convert(DType from, DType to, bool nearest) {
  KernelCalls calls;
  for (DType reached = PartType(from); reached != PartType(to);) {
    reached = WithNumber(reached, [&]<typename From>(From) {
      return AddNextLoop<From>(reached, PartType(to), nearest, calls);
    });
  }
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
  return {loops[part / 4].kernel, ElementSize(dtype), ElementSize(dtype) / part};
}

}  // namespace

KernelCalls FindConversion(ElementOp op, DType from, DType to) {
  if (op == ElementOp::kSwapBytes) return {SwapBytes(to)};
  if (op != ElementOp::kSpreadNan) return Convert(from, to, op == ElementOp::kConvertToNearest);
  return {{to == DType::kComplex64 ? &SpreadNan<float> : &SpreadNan<double>, ElementSize(to)}};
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
