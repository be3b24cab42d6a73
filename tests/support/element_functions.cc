#include "tests/support/element_functions.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <utility>

namespace reaxis::testing {
namespace {

using enum ElementFunction::Family;
using Reals = std::span<const Real>;
using Wide = __int128_t;

// Computed in the dtype itself, for a long double rounded again could differ in the last bit.
template <typename Op>
Real Native(Reals x, bool single) {
  if (single) return Op()(static_cast<float>(x[0]), static_cast<float>(x.back()));
  return Op()(static_cast<double>(x[0]), static_cast<double>(x.back()));
}

struct Root {
  template <typename T>
  T operator()(T a, T) const {
    return std::sqrt(a);
  }
};

// Python's divmod of floats, which NumPy follows.
template <bool kQuotient>
struct DivMod {
  template <typename T>
  T operator()(T a, T b) const {
    T rest = std::fmod(a, b);
    if (b == 0) return kQuotient ? a / b : rest;
    T quotient = (a - rest) / b;
    if (rest != 0 && std::signbit(rest) != std::signbit(b)) {
      rest += b;
      quotient -= 1;
    }
    if (!kQuotient) return rest == 0 ? std::copysign(rest, b) : rest;
    if (quotient == 0) return std::copysign(quotient, a / b);
    return std::floor(quotient) + (quotient - std::floor(quotient) > T{0.5} ? 1 : 0);
  }
};

Wide Remainder(Wide a, Wide b) { return b == 0 ? 0 : (a % b + b) % b; }
Wide Quotient(Wide a, Wide b) { return b == 0 ? 0 : (a - Remainder(a, b)) / b; }
Wide ProductOfTwo(Wide a, Wide b) {
  return static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
}

Wide IntegerPower(Wide base, Wide exponent) {
  if (exponent < 0) return base * base == 1 ? IntegerPower(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const Wide half = IntegerPower(base, exponent / 2);
  return ProductOfTwo(ProductOfTwo(half, half), exponent % 2 == 0 ? 1 : base);
}

Real Greater(Real a, Real b) { return std::isnan(a) || a > b ? a : b; }
Real Lesser(Real a, Real b) { return std::isnan(a) || a < b ? a : b; }

template <typename Op>
Real Holds(Reals x, bool) {
  return Op()(x[0], x[1]);
}

template <typename Op>
Wide Exactly(Wide a, Wide b) {
  return Op()(a, b);
}

template <Real (*kFunction)(Real)>
Real Of(Reals x, bool) {
  return kFunction(x[0]);
}

constexpr ElementFunction kFunctions[] = {
    {"+", 2, kArithmetic, Native<std::plus<>>, Exactly<std::plus<>>},
    {"-", 2, kSigned, Native<std::minus<>>, Exactly<std::minus<>>},
    {"*", 2, kArithmetic, Native<std::multiplies<>>, ProductOfTwo},
    {"/", 2, kTrueDivide, Native<std::divides<>>},
    {"//", 2, kDividing, Native<DivMod<true>>, Quotient},
    {"%", 2, kDividing, Native<DivMod<false>>, Remainder},
    {"**", 2, kDividing, [](Reals x, bool) { return std::pow(x[0], x[1]); }, IntegerPower},
    {"-", 1, kSigned, [](Reals x, bool) { return -x[0]; }},
    {"&", 2, kBitwise, nullptr, Exactly<std::bit_and<>>},
    {"|", 2, kBitwise, nullptr, Exactly<std::bit_or<>>},
    {"^", 2, kBitwise, nullptr, Exactly<std::bit_xor<>>},
    {"~", 1, kBitwise, nullptr, [](Wide a, Wide) { return ~a; }},
    {"<", 2, kComparison, Holds<std::less<>>},
    {"<=", 2, kComparison, Holds<std::less_equal<>>},
    {">", 2, kComparison, Holds<std::greater<>>},
    {">=", 2, kComparison, Holds<std::greater_equal<>>},
    {"==", 2, kComparison, Holds<std::equal_to<>>},
    {"!=", 2, kComparison, Holds<std::not_equal_to<>>},
    {"isnan", 1, kComparison, [](Reals x, bool) -> Real { return std::isnan(x[0]); }},
    {"isfinite", 1, kComparison, [](Reals x, bool) -> Real { return std::isfinite(x[0]); }},
    {"minimum", 2, kArithmetic, [](Reals x, bool) { return Lesser(x[0], x[1]); }},
    {"maximum", 2, kArithmetic, [](Reals x, bool) { return Greater(x[0], x[1]); }},
    {"clip", 3, kArithmetic, [](Reals x, bool) { return Lesser(Greater(x[0], x[1]), x[2]); }},
    {"where", 3, kWhere, [](Reals x, bool) { return x[0] != 0 ? x[1] : x[2]; }},
    {"abs", 1, kArithmetic, Of<fabsl>},
    {"sign", 1, kSigned,
     [](Reals x, bool) -> Real { return std::isnan(x[0]) ? kNan : (x[0] > 0) - (x[0] < 0); }},
    {"floor", 1, kArithmetic, Of<floorl>},
    {"ceil", 1, kArithmetic, Of<ceill>},
    {"round", 1, kArithmetic, Of<nearbyintl>},
    {"sqrt", 1, kReal, Native<Root>},
    {"exp", 1, kApproximate, Of<expl>},
    {"log", 1, kApproximate, Of<logl>},
    {"log1p", 1, kApproximate, Of<log1pl>},
    {"log2", 1, kApproximate, Of<log2l>},
    {"log10", 1, kApproximate, Of<log10l>},
    {"sin", 1, kApproximate, Of<sinl>},
    {"cos", 1, kApproximate, Of<cosl>},
    {"tanh", 1, kApproximate, Of<tanhl>},
    {"sigmoid", 1, kApproximate, [](Reals x, bool) { return 1 / (1 + std::exp(-x[0])); }},
};

Real Wrapped(Wide value, DType dtype) {
  const Wide count = Wide{1} << 8 * ElementSize(dtype);
  value = Remainder(value, count);
  const bool negative = KindOf(dtype) == DTypeKind::kSigned && value >= count / 2;
  return static_cast<Real>(negative ? value - count : value);
}

}  // namespace

std::optional<DType> ElementFunction::MeetingType(std::span<const OperandType> operands) const {
  if (family == kWhere) operands = operands.subspan(1);
  // The narrowest dtype that holds each tensor; then a weak number may raise its kind.
  DType dtype = DType::kBool;
  for (const OperandType& each : operands) {
    if (!each.weak && IsFloat(each.dtype)) dtype = Promote(dtype, each.dtype);
  }
  for (const OperandType& each : operands) {
    if (!each.weak) dtype = Promote(dtype, each.dtype);
  }
  for (const OperandType& each : operands) {
    if (each.weak && (dtype == DType::kBool || (IsFloat(each.dtype) && !IsFloat(dtype)))) {
      dtype = each.dtype;
    }
  }
  const bool is_bool = dtype == DType::kBool;
  if ((family == kSigned && is_bool) || (family == kBitwise && IsFloat(dtype))) return std::nullopt;
  if (IsFloat(dtype)) return dtype;
  if (family == kTrueDivide) return DType::kFloat64;
  if (family == kReal || family == kApproximate || (name == "round" && is_bool)) {
    return ElementSize(dtype) == 1   ? DType::kFloat16
           : ElementSize(dtype) == 2 ? DType::kFloat32
                                     : DType::kFloat64;
  }
  return family == kDividing && is_bool ? DType::kInt8 : dtype;
}

Real ElementFunction::Compute(Reals operands, DType dtype) const {
  if (IsFloat(dtype) || family == kComparison) return of_floats(operands, dtype == DType::kFloat32);
  const Wide result = of_integers != nullptr ? of_integers(static_cast<Wide>(operands[0]),
                                                           static_cast<Wide>(operands.back()))
                                             : static_cast<Wide>(of_floats(operands, false));
  if (dtype != DType::kBool) return Wrapped(result, dtype);
  return name == "~" ? operands[0] == 0 : result != 0;
}

std::span<const ElementFunction> AllElementFunctions() { return kFunctions; }

const ElementFunction* FindElementFunction(std::string_view name, std::size_t arity) {
  constexpr std::pair<std::string_view, std::string_view> kSymbols[] = {
      {"add", "+"},      {"sub", "-"},         {"subtract", "-"},  {"mul", "*"},
      {"multiply", "*"}, {"div", "/"},         {"divide", "/"},    {"pow", "**"},
      {"power", "**"},   {"true_divide", "/"}, {"absolute", "abs"}};
  for (const auto& [word, symbol] : kSymbols) {
    if (name == word) name = symbol;
  }
  const auto* found = std::ranges::find_if(kFunctions, [&](const ElementFunction& each) {
    return each.name == name && std::cmp_equal(each.arity, arity);
  });
  return found == std::end(kFunctions) ? nullptr : found;
}

}  // namespace reaxis::testing
