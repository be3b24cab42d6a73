// The vector of 64-bit lanes that all reductions compute in, and how each dtype is loaded into it.
#if defined(REAXIS_KERNELS_FOLD_LANES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_FOLD_LANES_INL_H_
#undef REAXIS_KERNELS_FOLD_LANES_INL_H_
#else
#define REAXIS_KERNELS_FOLD_LANES_INL_H_
#endif

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "core/kernels/copy/move-inl.h"
#include "reaxis/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A V holds float64, or the bits of 64-bit integers.
using Floats = hn::ScalableTag<double>;
using Integers = hn::RebindToSigned<Floats>;
using V = hn::Vec<Floats>;
using IntegerV = hn::Vec<Integers>;
using M = hn::Mask<Floats>;

inline constexpr Index kLanes = hn::MaxLanes(Floats());
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

HWY_INLINE V Splat(double value) { return hn::Set(Floats(), value); }
HWY_INLINE IntegerV SplatInteger(std::int64_t value) { return hn::Set(Integers(), value); }
HWY_INLINE IntegerV AsIntegers(V v) { return hn::BitCast(Integers(), v); }
HWY_INLINE V AsFloats(IntegerV v) { return hn::BitCast(Floats(), v); }

// Highway's Ne is false for NaN on some targets, and its Min and Max differ too.
HWY_INLINE M IsNumber(V v) { return hn::Eq(v, v); }
HWY_INLINE M IsFiniteNumber(V v) { return hn::Lt(hn::Abs(v), Splat(kInfinity)); }
HWY_INLINE M IsZero(V v) { return hn::Eq(v, Splat(0)); }
HWY_INLINE V OneWhere(M mask) { return hn::IfThenElseZero(mask, Splat(1)); }
HWY_INLINE V OneUnless(M mask) { return hn::IfThenZeroElse(mask, Splat(1)); }

// The greatest power of two that is at most |v|: 0 for a subnormal, and infinity for NaN.
HWY_INLINE V Binade(V v) { return hn::And(v, Splat(kInfinity)); }

// c - a * b with one rounding. Highway's own rounds twice on a target without the instruction.
HWY_INLINE V FusedNegMulAdd(V a, V b, V c) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(a, b, c);
#else
  double lanes[3][kLanes];
  hn::StoreU(a, Floats(), lanes[0]);
  hn::StoreU(b, Floats(), lanes[1]);
  hn::StoreU(c, Floats(), lanes[2]);
  for (Index i = 0; i < kLanes; ++i) lanes[2][i] = std::fma(-lanes[0][i], lanes[1][i], lanes[2][i]);
  return hn::LoadU(Floats(), lanes[2]);
#endif
}

// For whole numbers below 2^51 in size, which fill the low bits once this is added.
HWY_INLINE V WholeToInteger(V v) {
  const V magic = Splat(0x1.8p52);
  return AsFloats(hn::Sub(AsIntegers(hn::Add(v, magic)), AsIntegers(magic)));
}

template <typename T>
HWY_INLINE auto LoadAs(const std::byte* at) {
  const hn::Rebind<T, Floats> d;
  const hn::Repartition<std::uint8_t, decltype(d)> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, Bytes(at)));
}

// Each loader reads kLanes elements of kSize bytes.
template <DType kType, Index kBytes>
struct Loader {
  static constexpr DType kDType = kType;
  static constexpr Index kSize = kBytes;
};

// Any 64-bit dtype, as it is.
template <DType kType>
struct FromBits : Loader<kType, 8> {
  static HWY_INLINE V Load(const std::byte* at) { return LoadAs<double>(at); }
};
using FromFloat64 = FromBits<DType::kFloat64>;
using FromInt64 = FromBits<DType::kInt64>;
using FromUint64 = FromBits<DType::kUint64>;

struct FromFloat32 : Loader<DType::kFloat32, 4> {
  static HWY_INLINE V Load(const std::byte* at) {
    return hn::PromoteTo(Floats(), LoadAs<float>(at));
  }
};

struct FromBfloat16 : Loader<DType::kBfloat16, 2> {
  static HWY_INLINE V Load(const std::byte* at) {
    const auto wide = hn::PromoteTo(hn::Rebind<std::uint32_t, Floats>(), LoadAs<std::uint16_t>(at));
    return hn::PromoteTo(Floats(),
                         hn::BitCast(hn::Rebind<float, Floats>(), hn::ShiftLeft<16>(wide)));
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
struct FromFloat16 : Loader<DType::kFloat16, 2> {
  static HWY_INLINE V Load(const std::byte* at) {
    return hn::PromoteTo(Floats(),
                         hn::PromoteTo(hn::Rebind<float, Floats>(), LoadAs<hwy::float16_t>(at)));
  }
};
#else
// Without the instruction, Highway loses infinity and NaN, so float16 is cast beforehand.
using FromFloat16 = FromFloat32;
#endif

struct FromInt32 : Loader<DType::kInt32, 4> {
  static HWY_INLINE V Load(const std::byte* at) {
    return AsFloats(hn::PromoteTo(Integers(), LoadAs<std::int32_t>(at)));
  }
};

// Zero where the byte is.
struct FromBool : Loader<DType::kBool, 1> {
  static HWY_INLINE V Load(const std::byte* at) {
    return hn::PromoteTo(
        Floats(), hn::PromoteTo(hn::Rebind<std::int32_t, Floats>(), LoadAs<std::uint8_t>(at)));
  }
};

// An accumulator is a struct of nothing but V's, with these:
//   static Accumulator Start();
//   void Update(const Sample&);
//   void Merge(const Accumulator& later);   // Either side may have had no element.
// A finisher turns one into the answer:
//   static constexpr DType kOutput;
//   static V Finish(const Accumulator&, V count, const FinishOptions&);
struct Sample {
  V x;
  V y;      // Of a comparison.
  V index;  // For the arg ops.
};

struct GivesFloat {
  static constexpr DType kOutput = DType::kFloat64;
};
struct GivesInteger {
  static constexpr DType kOutput = DType::kInt64;
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
