// The vectors that reductions compute in, and how each dtype is loaded into them.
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
#include <type_traits>

#include "hwy/highway.h"
#include "reaxis/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::folding::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Whatever rounds is computed in float64. What is exact anyway takes 32-bit lanes if they hold it.
using Floats = hn::ScalableTag<double>;
using Integers = hn::ScalableTag<std::int64_t>;
using NarrowFloats = hn::ScalableTag<float>;
using NarrowIntegers = hn::ScalableTag<std::int32_t>;

template <typename D>
using VectorOf = hn::Vec<D>;
template <typename D>
inline constexpr Index kLanesOf = hn::MaxLanes(D());
template <typename D>
inline constexpr bool kHoldsFloats = std::is_floating_point_v<hn::TFromD<D>>;
template <typename D>
inline constexpr bool kIsNarrow = sizeof(hn::TFromD<D>) == 4;
template <typename D>
using Widened = std::conditional_t<kHoldsFloats<D>, Floats, Integers>;

// A finisher gives a V, which holds float64 or the bits of 64-bit integers.
using V = VectorOf<Floats>;
using IntegerV = VectorOf<Integers>;
using M = hn::Mask<Floats>;

inline constexpr Index kLanes = kLanesOf<Floats>;
inline constexpr bool kHas32Registers = kLanes == 8 || !HWY_ARCH_X86;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

HWY_INLINE V Splat(double value) { return hn::Set(Floats(), value); }
HWY_INLINE IntegerV SplatInteger(std::int64_t value) { return hn::Set(Integers(), value); }
HWY_INLINE IntegerV AsIntegers(V v) { return hn::BitCast(Integers(), v); }
HWY_INLINE V AsFloats(IntegerV v) { return hn::BitCast(Floats(), v); }
HWY_INLINE V AsFloats(V v) { return v; }
HWY_INLINE V ToFloats(IntegerV v) { return hn::ConvertTo(Floats(), v); }
HWY_INLINE V ToFloats(V v) { return v; }

template <typename D>
HWY_INLINE VectorOf<D> SplatNumber(Index value) {
  return hn::Set(D(), static_cast<hn::TFromD<D>>(value));
}

// Narrow lanes get the upper half of the bits, which has the sign.
template <typename D>
HWY_INLINE VectorOf<D> SplatBits(std::uint64_t bits) {
  const hn::RebindToUnsigned<D> d;
  using Bits = hn::TFromD<decltype(d)>;
  return hn::BitCast(D(), hn::Set(d, static_cast<Bits>(bits >> (64 - 8 * sizeof(Bits)))));
}

// Highway's Ne is false for NaN on some targets, so tests for NaN go through Eq.
template <typename Vector>
HWY_INLINE auto IsNumber(Vector v) {
  return hn::Eq(v, v);
}
template <typename Vector>
HWY_INLINE auto IsZero(Vector v) {
  return hn::Eq(v, hn::Zero(hn::DFromV<Vector>()));
}
HWY_INLINE M IsFiniteNumber(V v) { return hn::Lt(hn::Abs(v), Splat(kInfinity)); }
HWY_INLINE V OneWhere(M mask) { return hn::IfThenElseZero(mask, Splat(1)); }
HWY_INLINE V OneUnless(M mask) { return hn::IfThenZeroElse(mask, Splat(1)); }

// a > b ? a : b, and so b if either is NaN. Highway's Max means that only on x86.
template <typename Vector>
HWY_INLINE Vector Larger(Vector a, Vector b) {
  if constexpr (HWY_ARCH_X86 || !kHoldsFloats<hn::DFromV<Vector>>) return hn::Max(a, b);
  return hn::IfThenElse(hn::Gt(a, b), a, b);
}

// The same, but NaN if either is.
template <typename Vector>
HWY_INLINE Vector LargerOrNan(Vector a, Vector b) {
  if constexpr (!kHoldsFloats<hn::DFromV<Vector>>) return hn::Max(a, b);
  return hn::IfThenElse(IsNumber(a), Larger(a, b), a);
}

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

// For whole numbers below 2^51 in size, which fill the low bits once the constant is added.
HWY_INLINE IntegerV WholeToInteger(V v) {
  const V magic = Splat(0x1.8p52);
  return hn::Sub(AsIntegers(hn::Add(v, magic)), AsIntegers(magic));
}
HWY_INLINE IntegerV WholeToInteger(IntegerV v) { return v; }

// Neither needs alignment.
template <typename D>
HWY_INLINE VectorOf<D> LoadBits(D d, const std::byte* at) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(at)));
}
template <typename Vector>
HWY_INLINE void StoreBits(Vector v, std::byte* at) {
  const hn::Repartition<std::uint8_t, hn::DFromV<Vector>> bytes;
  hn::StoreU(hn::BitCast(bytes, v), bytes, reinterpret_cast<std::uint8_t*>(at));
}

// A loader reads one element of its dtype for each lane of D.
template <DType kType, typename Stored>
struct From {
  static constexpr DType kDType = kType;
  static constexpr Index kSize = sizeof(Stored);

  template <typename D>
  static HWY_INLINE VectorOf<D> Load(D d, const std::byte* at) {
    if constexpr (sizeof(Stored) == sizeof(hn::TFromD<D>)) {
      return LoadBits(d, at);
    } else if constexpr (sizeof(Stored) < 4 && !kIsNarrow<D>) {
      using Halfway = std::conditional_t<std::is_integral_v<Stored>, std::int32_t, float>;
      return hn::PromoteTo(d, Load(hn::Rebind<Halfway, D>(), at));
    } else if constexpr (kType == DType::kBfloat16 && kLanesOf<D> == 8) {
      // A bfloat16 is the upper half of a float32. Eight of them fit in the 16 bytes that one
      // shuffle reaches, which also zeroes the lower halves.
      const hn::Repartition<std::uint8_t, D> bytes;
      constexpr std::uint8_t kZero = 0x80;
      static constexpr std::uint8_t kSpread[] = {
          kZero, kZero, 0, 1, kZero, kZero, 2,  3,  kZero, kZero, 4,  5,  kZero, kZero, 6,  7,
          kZero, kZero, 8, 9, kZero, kZero, 10, 11, kZero, kZero, 12, 13, kZero, kZero, 14, 15};
      const auto twice = hn::LoadDup128(bytes, reinterpret_cast<const std::uint8_t*>(at));
      return hn::BitCast(d, hn::TableLookupBytesOr0(twice, hn::LoadU(bytes, kSpread)));
    } else if constexpr (kType == DType::kBfloat16) {
      const auto bits = LoadBits(hn::Rebind<std::uint16_t, D>(), at);
      return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
    } else {
      return hn::PromoteTo(d, LoadBits(hn::Rebind<Stored, D>(), at));
    }
  }
};

using FromUint8 = From<DType::kUint8, std::uint8_t>;
using FromInt8 = From<DType::kInt8, std::int8_t>;
using FromUint16 = From<DType::kUint16, std::uint16_t>;
using FromInt16 = From<DType::kInt16, std::int16_t>;
using FromInt32 = From<DType::kInt32, std::int32_t>;
using FromInt64 = From<DType::kInt64, std::int64_t>;
using FromFloat32 = From<DType::kFloat32, float>;
using FromFloat64 = From<DType::kFloat64, double>;
using FromBfloat16 = From<DType::kBfloat16, hwy::bfloat16_t>;
#if (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) || HWY_ARCH_ARM_A64
using FromFloat16 = From<DType::kFloat16, hwy::float16_t>;
#else
// Without the instruction, Highway loses infinity and NaN, so float16 is cast beforehand.
using FromFloat16 = FromFloat32;
#endif

// What an accumulator is given for one element in each lane.
template <typename D>
struct SampleOf {
  VectorOf<D> x;
  VectorOf<D> y;      // Of a comparison.
  VectorOf<D> index;  // For the arg ops.
  VectorOf<D> keep;   // These two are FoldOptions::keep and flip.
  VectorOf<D> flip;
};
using Sample = SampleOf<Floats>;

// Reads the fields of narrow lanes one after another, and gives each with 64 bits.
template <typename D>
struct NarrowFields {
  HWY_INLINE VectorOf<Widened<D>> Next() {
    const auto narrow = LoadBits(hn::Rebind<hn::TFromD<D>, Floats>(), at);
    at += stride;
    return hn::PromoteTo(Widened<D>(), narrow);
  }

  const std::byte* at;
  Index stride;
};

// An accumulator is a struct of nothing but vectors of one kind, its fields. It has:
//   using Tag = Floats;                      // Or another of the four kinds.
//   static Accumulator Start();
//   void Update(const SampleOf<Tag>&);
//   void Merge(const Accumulator& later);    // Either side may have had no element.
// It may also have:
//   void Prepare(const SampleOf<Tag>& first, VectorOf<Tag> count);  // Precedes `count` updates.
//   void MergeLane(const Accumulator& later);  // A quicker Merge that is fit within one block.
//   void ShiftIndex(VectorOf<Tag>);            // Adds to the indices that it holds.
// One with narrow lanes must say which wide accumulator takes over after a block:
//   static WideAccumulator Widen(NarrowFields<Tag>&);
// A finisher turns a wide accumulator into the answer:
//   static constexpr DType kOutput;
//   static V Finish(const Accumulator&, V count, const FoldOptions&);
struct GivesFloat {
  static constexpr DType kOutput = DType::kFloat64;
};
struct GivesInteger {
  static constexpr DType kOutput = DType::kInt64;
};

}  // namespace reaxis::folding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
