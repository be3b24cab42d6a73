// The arithmetic of affine and normalize, each in one loop with the casts around it.
#include <array>
#include <cstdint>
#include <type_traits>

#include "core/kernels/element/kernels.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/element/affine.cc"
#include "hwy/foreach_target.h"
// This comes after foreach_target.h, which includes this file once for each target.
#include "core/kernels/element/floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

using Doubles = hn::Vec<hn::ScalableTag<double>>;

// Each formula computes in `T`, on x and kCount more arguments.
template <typename Float>
struct Times {
  using T = Float;
  static constexpr int kCount = 1;
  template <typename V>
  static HWY_INLINE V Of(V x, const V* factor) {
    // Which of two NaNs a product keeps is the compiler's choice, so it never gets two that differ.
    // Only normalize has such factors.
    if constexpr (sizeof(T) == 8) x = hn::IfThenElse(hn::IsNaN(*factor), *factor, x);
    return hn::Mul(x, *factor);
  }
};

struct Scale {
  using T = double;
  static constexpr int kCount = 2;
  static HWY_INLINE Doubles Of(Doubles x, const Doubles* given) {
    return hn::Add(hn::Mul(x, given[0]), given[1]);
  }
};

// A product with the reciprocal, corrected once by its exact excess, is the correctly rounded
// quotient (Markstein), at a fraction of the cost of a division.
struct Standardize {
  using T = double;
  static constexpr int kCount = 3;
  static HWY_INLINE Doubles Of(Doubles x, const Doubles* given) {
    const Doubles dividend = hn::Sub(x, given[0]);
    if constexpr (!kIsModern || !HWY_ARCH_X86) return hn::Div(dividend, given[1]);
    const Doubles estimate = hn::Mul(dividend, given[2]);
    // The excess of an infinity is NaN, for which x86 gives the second argument of Min.
    const Doubles excess =
        hn::Min(hn::MulSub(estimate, given[1], dividend), hn::Set(hn::DFromV<Doubles>(), 0x1p400));
    return hn::NegMulAdd(excess, given[2], estimate);
  }
};

// Marks a store of float32 whose result is on its way to a narrower float.
struct ShortFloat32s : Float32s {};

// With kUniform, the arguments after x are single values.
template <typename Formula, typename In, typename Out, bool kUniform>
class AffineBody {
 public:
  using T = typename Formula::T;
  using Wide = hn::ScalableTag<T>;
  // A narrow result is made from two vectors of float64, since its store costs as much for one.
  static constexpr bool kTakesTwo = sizeof(T) == 8 && Out::kWidth < 4;
  using D = std::conditional_t<kTakesTwo, hn::ScalableTag<float>, hn::Rebind<float, Wide>>;

  static constexpr auto kWidths = [] {
    std::array<Index, Formula::kCount + 2> widths;
    widths.fill(kUniform ? 0 : sizeof(T));
    widths.front() = In::kWidth;
    widths.back() = Out::kWidth;
    return widths;
  }();

  HWY_INLINE explicit AffineBody(const std::byte* const* arguments) : x_(arguments[0]) {
    for (int place = 0; place < Formula::kCount; ++place) {
      runs_[place] = arguments[place + 1];
      values_[place] = hn::Set(Wide(), ReadNumber<T>(runs_[place], 0));
    }
  }

  HWY_INLINE void Run(Index i, std::byte* result) const {
    auto x = In::Load(D(), x_ + i * In::kWidth);
    if constexpr (kTakesTwo) {
      const hn::Half<D> half;
      x = hn::Combine(D(), Compute(hn::UpperHalf(half, x), i + hn::Lanes(half)),
                      Compute(hn::LowerHalf(half, x), i));
    } else {
      x = Compute(x, i);
    }
    Out::Store(x, D(), result + i * Out::kWidth);
  }

 private:
  template <typename V>
  HWY_INLINE V Compute(V x, Index i) const {
    hn::Vec<Wide> given[Formula::kCount];
    for (int place = 0; place < Formula::kCount; ++place) {
      given[place] = kUniform ? values_[place] : LoadAs<T>(Wide(), runs_[place] + i * sizeof(T));
    }
    if constexpr (std::is_same_v<T, float>) {
      return Formula::Of(x, given);
    } else {
      const Doubles exact = Formula::Of(hn::PromoteTo(Wide(), x), given);
      return hn::DemoteTo(hn::DFromV<V>(), std::is_same_v<Out, Float32s> ? exact : Shorten(exact));
    }
  }

  static HWY_INLINE Doubles Shorten(Doubles v) {
    const hn::ScalableTag<std::uint64_t> d;
    const auto lost = hn::Set(d, kShortenedBits);
    const auto bits = hn::BitCast(d, v);
    const auto marked = hn::Or(bits, hn::Add(hn::And(bits, lost), lost));
    return hn::BitCast(hn::DFromV<Doubles>(), hn::AndNot(lost, marked));
  }

  const std::byte* x_;
  const std::byte* runs_[Formula::kCount];
  hn::Vec<Wide> values_[Formula::kCount];
};

template <typename Formula, typename In, typename Out>
KernelCall CallOf() {
  return {.kernel = &VectorLoop<AffineBody<Formula, In, Out, false>>,
          .result_width = Out::kWidth,
          .arguments = 1 + Formula::kCount,
          .uniform_kernel = &VectorLoop<AffineBody<Formula, In, Out, true>>};
}

// Has no kernel unless one loop does it all.
template <typename Formula>
KernelCall FindFused(DType from, DType to) {
  using enum DType;
  if (from == to && to == kBfloat16) return CallOf<Formula, Bfloat16s, Bfloat16s>();
  if constexpr (kIsModern) {
    if (from == to && to == kFloat16) return CallOf<Formula, Float16s, Float16s>();
  }
  if (to != kFloat32) return {};
  if (from == kFloat32) return CallOf<Formula, Float32s, Float32s>();
  // Pixels and samples are mostly cast and standardized in one go.
  if constexpr (kIsModern && Formula::kCount > 1) {
    if (from == kUint8) return CallOf<Formula, Integers<std::uint8_t>, Float32s>();
    if (from == kInt16) return CallOf<Formula, Integers<std::int16_t>, Float32s>();
    if (from == kUint16) return CallOf<Formula, Integers<std::uint16_t>, Float32s>();
    if (from == kFloat16) return CallOf<Formula, PlainFloat16s, Float32s>();
    if (from == kBfloat16) return CallOf<Formula, Bfloat16s, Float32s>();
  }
  return {};
}

template <typename Formula>
KernelCall Find(DType from, DType to) {
  if (from != DType::kFloat32 || to == DType::kFloat32) return FindFused<Formula>(from, to);
  return CallOf<Formula, Float32s, ShortFloat32s>();
}

}  // namespace

KernelCall FindAffine(ElementOp op, DType from, DType given, DType to) {
  if (op == ElementOp::kScale) return Find<Scale>(from, to);
  if (op == ElementOp::kStandardize) return Find<Standardize>(from, to);
  return given == DType::kFloat32 ? Find<Times<float>>(from, to) : Find<Times<double>>(from, to);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(FindAffine);

KernelCalls FindAffine(ElementOp op, DType from, DType given, DType to) {
  const auto find = [&](DType x) { return HWY_DYNAMIC_DISPATCH(FindAffine)(op, x, given, to); };
  if (from != DType::kFloat32) {
    if (const KernelCall fused = find(from); fused.kernel != nullptr) return {fused};
  }
  KernelCalls calls = FindConversion(ElementOp::kConvert, from, DType::kFloat32);
  calls.push_back(find(DType::kFloat32));
  for (const KernelCall& call : FindConversion(ElementOp::kConvert, DType::kFloat32, to)) {
    calls.push_back(call);
  }
  return calls;
}

}  // namespace reaxis
#endif
