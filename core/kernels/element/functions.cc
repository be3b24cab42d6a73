// Exponentials, logarithms and their kin. Highway's vector functions hold only on part of the
// number line, so the C library answers for the elements outside it.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/kernels/element/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/element/functions.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/element/loop-inl.h"
#include "hwy/contrib/math/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
struct Functions {
  using D = hn::ScalableTag<T>;
  using V = hn::Vec<D>;
  using Limits = std::numeric_limits<T>;

  // Below the logarithm of the largest number.
  static constexpr T kLargestExponent = sizeof(T) == 4 ? 88 : 706;

  // Each function has a vector form, which holds from kLowest to kHighest, and a single one.
  struct Exp {
    static constexpr T kLowest = -Limits::infinity();
    static constexpr T kHighest = kLargestExponent;
    static HWY_INLINE V Vector(V x) { return hn::Exp(D(), x); }
    static T Single(T x) { return std::exp(x); }
  };
  struct OfPositive {
    static constexpr T kLowest = Limits::min();
    static constexpr T kHighest = Limits::max();
  };
  struct Log : OfPositive {
    static HWY_INLINE V Vector(V x) { return hn::Log(D(), x); }
    static T Single(T x) { return std::log(x); }
  };
  struct Log2 : OfPositive {
    static HWY_INLINE V Vector(V x) {
      // A power of two gets a whole number, since callers go on to take the floor.
      const V log = hn::Log2(D(), x);
      const V power = hn::And(x, hn::Set(D(), Limits::infinity()));
      return hn::IfThenElse(hn::Eq(x, power), hn::Round(log), log);
    }
    static T Single(T x) { return std::log2(x); }
  };
  struct Log1p {
    static constexpr T kLowest = -0.5;
    static constexpr T kHighest = 1e30;
    static HWY_INLINE V Vector(V x) { return hn::Log1p(D(), x); }
    static T Single(T x) { return std::log1p(x); }
  };
  struct Tanh {
    static constexpr T kLowest = -Limits::max();
    static constexpr T kHighest = Limits::max();
    static HWY_INLINE V Vector(V x) { return hn::Tanh(D(), x); }
    static T Single(T x) { return std::tanh(x); }
  };
  struct Sigmoid {
    static constexpr T kLowest = -Limits::infinity();
    static constexpr T kHighest = Limits::infinity();
    static HWY_INLINE V Vector(V x) {
      const V one = hn::Set(D(), 1);
      const V small = hn::Exp(D(), hn::Neg(hn::Abs(x)));
      return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(D())), small, one), hn::Add(one, small));
    }
    static T Single(T nan) { return nan; }
  };

  static T Log10(T x) { return std::log10(x); }
  static T Sin(T x) { return std::sin(x); }
  static T Cos(T x) { return std::cos(x); }

  template <typename Function>
  static HWY_NOINLINE void MendOutliers(const std::byte* from, std::byte* to, Index count) {
    for (Index i = 0; i < count; ++i) {
      const T x = ReadNumber<T>(from, i);
      const bool holds = x >= Function::kLowest && x <= Function::kHighest;
      if (!holds) WriteNumber(to, i, Function::Single(x));
    }
  }

  // `count` is a whole number of vectors.
  template <typename Function>
  static HWY_NOINLINE void RunVectors(const std::byte* from, std::byte* to, Index count) {
    const D d;
    auto all_hold = hn::Eq(hn::Zero(d), hn::Zero(d));
    for (Index i = 0; i < count; i += hn::Lanes(d)) {
      const V x = hn::LoadU(d, reinterpret_cast<const T*>(from) + i);
      all_hold = hn::And(all_hold, hn::And(hn::Ge(x, hn::Set(d, Function::kLowest)),
                                           hn::Le(x, hn::Set(d, Function::kHighest))));
      hn::StoreU(Function::Vector(x), d, reinterpret_cast<T*>(to) + i);
    }
    if (!hn::AllTrue(d, all_hold)) MendOutliers<Function>(from, to, count);
  }

  // The last few elements go through a vector too, so that they get the same bits.
  template <typename Function>
  static void Run(const std::byte* const* arguments, std::byte* result, Index count) {
    constexpr Index kLanes = hn::MaxLanes(D());
    const Index whole = count - count % kLanes;
    RunVectors<Function>(arguments[0], result, whole);
    if (whole == count) return;
    T from[kLanes];
    T to[kLanes];
    std::fill_n(from, kLanes, T{1});
    std::memcpy(from, arguments[0] + whole * sizeof(T), (count - whole) * sizeof(T));
    RunVectors<Function>(reinterpret_cast<std::byte*>(from), reinterpret_cast<std::byte*>(to),
                         kLanes);
    std::memcpy(result + whole * sizeof(T), to, (count - whole) * sizeof(T));
  }

  static KernelCall Find(ElementOp op) {
    if (op == ElementOp::kExp) return {&Run<Exp>, sizeof(T)};
    if (op == ElementOp::kLog) return {&Run<Log>, sizeof(T)};
    if (op == ElementOp::kLog1p) return {&Run<Log1p>, sizeof(T)};
    if (op == ElementOp::kLog2) return {&Run<Log2>, sizeof(T)};
    if (op == ElementOp::kTanh) return {&Run<Tanh>, sizeof(T)};
    if (op == ElementOp::kSigmoid) return {&Run<Sigmoid>, sizeof(T)};
    if (op == ElementOp::kLog10) return LoopOf<Log10>();
    return op == ElementOp::kSin ? LoopOf<Sin>() : LoopOf<Cos>();
  }
};

}  // namespace

KernelCall FindFunction(ElementOp op, DType dtype) {
  return dtype == DType::kFloat32 ? Functions<float>::Find(op) : Functions<double>::Find(op);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(FindFunction);

KernelCall FindFunction(ElementOp op, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(FindFunction)(op, dtype);
}

}  // namespace reaxis
#endif
