// The loops whose results are exact, or rounded once: arithmetic, comparisons and logic.
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "core/base/status.h"
#include "core/kernels/element/division.h"
#include "core/kernels/element/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/element/arithmetic.cc"
#include "hwy/foreach_target.h"
// This comes after foreach_target.h, which includes this file once for each target.
#include "core/kernels/element/loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

using enum ElementOp;

// Any byte but 0 is true when it is read. Results are 0 or 1.
using Bool = std::uint8_t;

// T is a float or an unsigned integer. Signed integers share these loops, for the bits are the
// same.
template <typename T>
struct Signless {
  using Wide = std::conditional_t<std::is_floating_point_v<T>, T, Wrapping<T>>;

  // Which of two NaNs a sum or a product keeps is the compiler's choice, which may differ from one
  // loop to the next. So it never gets two that differ.
  static HWY_INLINE T Partner(T a, T b) {
    return std::is_floating_point_v<T> && std::isnan(a) ? a : b;
  }
  static HWY_INLINE T Add(T a, T b) { return a + Partner(a, b); }
  static HWY_INLINE T Subtract(T a, T b) { return a - b; }
  static HWY_INLINE T Multiply(T a, T b) { return Wide{a} * Partner(a, b); }
  static HWY_INLINE T Negate(T a) { return -a; }
  static HWY_INLINE Bool Equal(T a, T b) { return a == b; }
  static HWY_INLINE Bool NotEqual(T a, T b) { return a != b; }

  static KernelCall Find(ElementOp op) {
    if (op == kAdd) return LoopsOf<Add>();
    if (op == kSubtract) return LoopsOf<Subtract>();
    if (op == kMultiply) return LoopsOf<Multiply>();
    if (op == kNegate) return LoopOf<Negate>();
    if (op == kEqual) return LoopOf<Equal>();
    return op == kNotEqual ? LoopOf<NotEqual>() : KernelCall();
  }
};

template <typename T>
struct Bitwise {
  static HWY_INLINE T And(T a, T b) { return a & b; }
  static HWY_INLINE T Or(T a, T b) { return a | b; }
  static HWY_INLINE T Xor(T a, T b) { return a ^ b; }
  static HWY_INLINE T Not(T a) { return ~a; }
  // std::popcount would be vectorised for none of the targets.
  static HWY_INLINE T CountBits(T a) {
    constexpr T kAll = std::numeric_limits<T>::max();
    a -= a >> 1 & kAll / 3;
    a = (a & kAll / 5) + (a >> 2 & kAll / 5);
    a = (a + (a >> 4)) & kAll / 17;
    for (std::size_t shift = 8; shift < 8 * sizeof(T); shift *= 2) a += a >> shift;
    return a & 0x7f;
  }
  static HWY_INLINE T Where(Bool condition, T a, T b) { return condition != 0 ? a : b; }

  static KernelCall Find(ElementOp op) {
    if (op == kAnd) return LoopOf<And>();
    if (op == kOr) return LoopOf<Or>();
    if (op == kXor) return LoopOf<Xor>();
    if (op == kCountBits) return LoopOf<CountBits>();
    return op == kNot ? LoopOf<Not>() : Signless<T>::Find(op);
  }
};

template <typename T>
struct FloatsOnly {
  static HWY_INLINE T Divide(T a, T b) { return a / b; }
  static HWY_INLINE T Floor(T a) { return std::floor(a); }
  static HWY_INLINE T Ceil(T a) { return std::ceil(a); }
  static HWY_INLINE T Round(T a) { return std::nearbyint(a); }
  static HWY_INLINE T Sqrt(T a) { return std::sqrt(a); }
  static HWY_INLINE Bool IsNan(T a) { return std::isnan(a); }
  static HWY_INLINE Bool IsFinite(T a) { return std::abs(a) <= std::numeric_limits<T>::max(); }

  static KernelCall Find(ElementOp op) {
    if (op == kDivide) return LoopsOf<Divide>();
    if (op == kFloor) return LoopOf<Floor>();
    if (op == kCeil) return LoopOf<Ceil>();
    if (op == kRound) return LoopOf<Round>();
    if (op == kSqrt) return LoopOf<Sqrt>();
    if (op == kIsNan) return LoopOf<IsNan>();
    return op == kIsFinite ? LoopOf<IsFinite>() : Signless<T>::Find(op);
  }
};

template <typename T>
struct Numbers {
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;

  static HWY_INLINE bool IsNan(T a) { return kIsFloat && std::isnan(a); }
  static HWY_INLINE T Minimum(T a, T b) { return IsNan(a) ? a : a < b ? a : b; }
  static HWY_INLINE T Maximum(T a, T b) { return IsNan(a) ? a : a > b ? a : b; }
  static HWY_INLINE Bool Less(T a, T b) { return a < b; }
  static HWY_INLINE Bool LessEqual(T a, T b) { return a <= b; }
  static HWY_INLINE T Sign(T a) { return IsNan(a) ? a : a > 0 ? 1 : a == 0 ? 0 : -1; }
  static HWY_INLINE T Abs(T a) {
    if constexpr (kIsFloat) {
      return std::abs(a);
    } else {
      return std::is_unsigned_v<T> || a > 0 ? a : static_cast<T>(0 - static_cast<Wrapping<T>>(+a));
    }
  }

  static KernelCall Find(ElementOp op) {
    if (op == kMinimum) return LoopOf<Minimum>();
    if (op == kMaximum) return LoopOf<Maximum>();
    if (op == kLess) return LoopOf<Less>();
    if (op == kLessEqual) return LoopOf<LessEqual>();
    if (op == kSign) return LoopOf<Sign>();
    if (op == kAbs) return LoopOf<Abs>();
    if (op == kFloorDivide) return LoopOf<FloorDivide<T>>();
    if (op == kModulo) return LoopOf<Modulo<T>>();
    if (op == kPower) return LoopOf<Power<T>>();
    if constexpr (kIsFloat) {
      return FloatsOnly<T>::Find(op);
    } else {
      return Bitwise<std::make_unsigned_t<T>>::Find(op);
    }
  }
};

struct Logic {
  static HWY_INLINE Bool And(Bool a, Bool b) { return (a != 0) & (b != 0); }
  static HWY_INLINE Bool Or(Bool a, Bool b) { return (a | b) != 0; }
  static HWY_INLINE Bool Xor(Bool a, Bool b) { return (a != 0) != (b != 0); }
  static HWY_INLINE Bool Not(Bool a) { return a == 0; }
  static HWY_INLINE Bool Equal(Bool a, Bool b) { return (a != 0) == (b != 0); }
  static HWY_INLINE Bool Less(Bool a, Bool b) { return (a == 0) & (b != 0); }
  static HWY_INLINE Bool LessEqual(Bool a, Bool b) { return (a == 0) | (b != 0); }

  static KernelCall Find(ElementOp op) {
    if (op == kAnd) return LoopOf<And>();
    if (op == kOr) return LoopOf<Or>();
    if (op == kXor || op == kNotEqual) return LoopOf<Xor>();
    if (op == kNot) return LoopOf<Not>();
    if (op == kEqual) return LoopOf<Equal>();
    if (op == kLess) return LoopOf<Less>();
    return op == kLessEqual ? LoopOf<LessEqual>() : KernelCall();
  }
};

void WhereOf16Bytes(const std::byte* const* arguments, std::byte* result, Index count) {
  for (Index i = 0; i < count; ++i) {
    std::memcpy(result + 16 * i, arguments[arguments[0][i] != std::byte{0} ? 1 : 2] + 16 * i, 16);
  }
}

KernelCall FindWhere(Index width) {
  if (width == 1) return LoopOf<Bitwise<std::uint8_t>::Where>();
  if (width == 2) return LoopOf<Bitwise<std::uint16_t>::Where>();
  if (width == 4) return LoopOf<Bitwise<std::uint32_t>::Where>();
  return width == 8 ? LoopOf<Bitwise<std::uint64_t>::Where>()
                    : KernelCall{&WhereOf16Bytes, 16, 1, 3};
}

template <typename Bits>
void Repeat(const std::byte* values, Index times, Index first, Index count, std::byte* result) {
  const hwy::HWY_NAMESPACE::CappedTag<Bits, kRepeatPadding / sizeof(Bits)> d;
  const auto lanes = static_cast<Index>(Lanes(d));
  Index place = first / times;
  for (Index done = 0, end = times - first % times; done < count; done = end, end += times) {
    const auto value = Set(d, ReadNumber<Bits>(values, place++));
    for (const Index stop = std::min(end, count); done < stop; done += lanes) {
      StoreU(value, d, reinterpret_cast<Bits*>(result) + done);
    }
  }
}

}  // namespace

KernelCall FindArithmetic(ElementOp op, DType dtype) {
  if (op == kWhere) return FindWhere(ElementSize(dtype));
  return WithNumber(dtype, [op]<typename Number>(Number) -> KernelCall {
    using Bits = typename Number::Bits;
    if constexpr (std::is_same_v<Number, BoolNumber>) {
      return Logic::Find(op);
    } else if constexpr (std::is_integral_v<Bits> == std::is_integral_v<typename Number::Carrier>) {
      return Numbers<Bits>::Find(op);
    } else {
      return {};
    }
  });
}

void RepeatValues(const std::byte* values, Index width, Index times, Index first, Index count,
                  std::byte* result) {
  if (width == 1) return Repeat<std::uint8_t>(values, times, first, count, result);
  if (width == 2) return Repeat<std::uint16_t>(values, times, first, count, result);
  if (width == 4) return Repeat<std::uint32_t>(values, times, first, count, result);
  if (width == 8) return Repeat<std::uint64_t>(values, times, first, count, result);
  for (Index i = 0; i < count; ++i) {
    std::memcpy(result + i * width, values + (first + i) / times * width, width);
  }
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(FindArithmetic);
HWY_EXPORT(RepeatValues);

KernelCall FindArithmetic(ElementOp op, DType dtype) {
  const KernelCall call = HWY_DYNAMIC_DISPATCH(FindArithmetic)(op, dtype);
  REAXIS_CHECK(call.kernel != nullptr);
  return call;
}

void RepeatValues(const std::byte* values, Index width, Index times, Index first, Index count,
                  std::byte* result) {
  HWY_DYNAMIC_DISPATCH(RepeatValues)(values, width, times, first, count, result);
}

}  // namespace reaxis
#endif
