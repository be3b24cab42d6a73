#include "core/ops/functions.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ops/checks.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum ElementOp;
using Outcome = absl::StatusOr<Operand>;

// The narrowest of NumPy's floats that holds the dtype, which its functions of real numbers give.
DType FloatFor(DType dtype) { return IsFloat(dtype) ? dtype : Promote(dtype, DType::kFloat16); }

bool GivesBool(ElementOp op) { return op >= kLess && op <= kIsFinite; }

Outcome Arithmetic(const Call& call) {
  const DType dtype = CommonType(call.arguments);
  if (dtype != DType::kBool) return call.Compute(dtype);
  if (call.op == kAdd || call.op == kMaximum) return call.Compute(kOr, dtype, call.arguments);
  if (call.op == kMultiply || call.op == kMinimum) return call.Compute(kAnd, dtype, call.arguments);
  if (call.op == kAbs) return call.Compute(kConvert, dtype, call.arguments);
  if (call.op == kFloorDivide || call.op == kModulo || call.op == kPower) {
    return call.Compute(DType::kInt8);
  }
  return Invalid(call.name, " does not take bool; use ^ or ~, or cast(int8) first");
}

Outcome Same(const Call& call) {
  const Operand& operand = call.arguments[0];
  return operand.weak() ? call.Compute(kConvert, operand.dtype(), call.arguments) : operand;
}

Outcome Positive(const Call& call) {
  return call.arguments[0].dtype() == DType::kBool ? Arithmetic(call) : Same(call);
}

Outcome Divide(const Call& call) {
  const DType dtype = CommonType(call.arguments);
  return call.Compute(IsFloat(dtype) ? dtype : DType::kFloat64);
}

Outcome Power(const Call& call) {
  const Operand& base = call.arguments[0];
  const Operand& exponent = call.arguments[1];
  const DType dtype = CommonType(call.arguments);
  const auto is_negative = [](const Number& number) { return number.real < 0; };
  if (!IsFloat(dtype) && std::ranges::any_of(exponent.numbers(), is_negative)) {
    return Invalid(
        "an integer cannot be raised to a negative integer; write the power as a real "
        "number, such as -1.0");
  }
  if (dtype == DType::kBool || !exponent.weak() || !exponent.shape().empty()) {
    return Arithmetic(call);
  }
  // NumPy has these shortcuts too, and they are exact where pow is only close.
  const double power = exponent.numbers()[0].real;
  if (power == 1) return call.Compute(kConvert, dtype, {{base}});
  if (power == 2) return call.Compute(kMultiply, dtype, {{base, base}});
  if (power == 0.5) return call.Compute(kSqrt, dtype, {{base}});
  if (power == -1) return call.Compute(kDivide, dtype, {{Operand(Number::Integer(1)), base}});
  return call.Compute(dtype);
}

Outcome Bitwise(const Call& call) {
  const DType dtype = CommonType(call.arguments);
  if (!IsFloat(dtype)) return call.Compute(dtype);
  return Invalid(call.name, " takes bool and integers, not ", dtype,
                 "; a comparison beside it needs parentheses, as in (a < b) & (b < c)");
}

Outcome OfReals(const Call& call) { return call.Compute(FloatFor(call.arguments[0].dtype())); }

Outcome ToWhole(const Call& call) {
  const DType dtype = call.arguments[0].dtype();
  return IsFloat(dtype) ? call.Compute(dtype) : Same(call);
}

Outcome Round(const Call& call) {
  constexpr double kMostDecimals = 308;
  const Operand& x = call.arguments[0];
  const Operand& last = call.arguments.back();
  if (call.given[1] && (!last.weak() || !last.shape().empty() || !IsInteger(last.dtype()) ||
                        std::abs(last.numbers()[0].real) > kMostDecimals)) {
    return Invalid("decimals must be an integer from -308 to 308");
  }
  const double decimals = call.given[1] ? last.numbers()[0].real : 0;
  if (IsInteger(x.dtype()) && decimals >= 0) return Same(call);
  const DType dtype = IsInteger(x.dtype()) ? DType::kFloat64 : FloatFor(x.dtype());
  if (decimals == 0) return call.Compute(kRound, dtype, {{x}});
  const Operand scale(Number::Real(std::pow(10.0, std::abs(decimals))));
  REAXIS_ASSIGN_OR_RETURN(Operand result,
                          call.Compute(decimals > 0 ? kMultiply : kDivide, dtype, {{x, scale}}));
  REAXIS_ASSIGN_OR_RETURN(result, call.Compute(kRound, dtype, {{result}}));
  REAXIS_ASSIGN_OR_RETURN(
      result, call.Compute(decimals > 0 ? kDivide : kMultiply, dtype, {{result, scale}}));
  return IsInteger(x.dtype()) ? Operand(result.In(x.dtype(), call.graph)) : result;
}

Outcome Classify(const Call& call) {
  const Operand& x = call.arguments[0];
  if (IsFloat(x.dtype())) return call.Compute(x.dtype());
  const Number answer = Number::Bool(call.op == kIsFinite);
  return Operand(Scalar(call.graph, DType::kBool, answer).Stretched(x.shape()));
}

// Integers are compared exactly, even where no dtype holds both.
Outcome CompareOperands(const Call& call, std::vector<Operand> pair) {
  DType dtype = CommonType(pair);
  for (Operand& operand : pair) {
    if (!operand.OutOfRange(dtype)) continue;
    const DType own = operand.OutOfRange(operand.dtype()) ? DType::kFloat64 : operand.dtype();
    operand = Operand(operand.In(own, call.graph));
  }
  dtype = CommonType(pair);
  if (!IsFloat(dtype) || IsFloat(pair[0].dtype()) || IsFloat(pair[1].dtype())) {
    return call.Compute(call.op, dtype, pair);
  }
  // One is uint64 and the other is signed. Where that is negative, the answer is known.
  const bool left_is_signed = pair[1].dtype() == DType::kUint64;
  const Operand& signed_one = pair[left_is_signed ? 0 : 1];
  const bool if_negative = call.op == kNotEqual || (call.op != kEqual && left_is_signed);
  REAXIS_ASSIGN_OR_RETURN(
      const Operand negative,
      call.Compute(kLess, signed_one.dtype(), {{signed_one, Operand(Number::Integer(0))}}));
  REAXIS_ASSIGN_OR_RETURN(const Operand otherwise, call.Compute(call.op, DType::kUint64, pair));
  return call.Compute(kWhere, DType::kBool,
                      {{negative, Operand(Number::Bool(if_negative)), otherwise}});
}

Outcome Compare(const Call& call) { return CompareOperands(call, call.arguments); }

Outcome CompareSwapped(const Call& call) {
  return CompareOperands(call, {call.arguments[1], call.arguments[0]});
}

Outcome Where(const Call& call) {
  return call.Compute(CommonType(std::span(call.arguments).subspan(1)));
}

Outcome Clip(const Call& call) {
  const DType dtype = CommonType(call.arguments);
  Outcome result = call.Compute(kConvert, dtype, {{call.arguments[0]}});
  for (const bool lower : {true, false}) {
    if (!result.ok() || !call.given[lower ? 1 : 2]) continue;
    Operand bound = lower ? call.arguments[1] : call.arguments.back();
    // A bound beyond every value of the dtype clips nothing, which is also what its cast does.
    if (std::ranges::none_of(bound.numbers(), [&](const Number& number) {
          return IsInteger(dtype) && !InRange(number.integer, dtype) && (number.real < 0) != lower;
        })) {
      bound = Operand(bound.In(WorkingType(dtype), call.graph), dtype);
    }
    const ElementOp op =
        dtype == DType::kBool ? (lower ? kOr : kAnd) : (lower ? kMaximum : kMinimum);
    result = call.Compute(op, dtype, {{*result, bound}});
  }
  return result;
}

const std::vector<Function>& Table() {
  static const auto* const table = [] {
    const std::vector<std::string_view> one = {"x"};
    const std::vector<std::string_view> two = {"x1", "x2"};
    return new std::vector<Function>{
        {"+", one, Positive},
        {"-", one, Arithmetic, kNegate},
        {"~", one, Bitwise, kNot},
        {"+", two, Arithmetic, kAdd},
        {"-", two, Arithmetic, kSubtract},
        {"*", two, Arithmetic, kMultiply},
        {"/", two, Divide, kDivide},
        {"//", two, Arithmetic, kFloorDivide},
        {"%", two, Arithmetic, kModulo},
        {"**", two, Power, kPower},
        {"<", two, Compare, kLess},
        {"<=", two, Compare, kLessEqual},
        {">", two, CompareSwapped, kLess},
        {">=", two, CompareSwapped, kLessEqual},
        {"==", two, Compare, kEqual},
        {"!=", two, Compare, kNotEqual},
        {"&", two, Bitwise, kAnd},
        {"|", two, Bitwise, kOr},
        {"^", two, Bitwise, kXor},
        {"add", two, Arithmetic, kAdd},
        {"sub", two, Arithmetic, kSubtract},
        {"subtract", two, Arithmetic, kSubtract},
        {"mul", two, Arithmetic, kMultiply},
        {"multiply", two, Arithmetic, kMultiply},
        {"div", two, Divide, kDivide},
        {"divide", two, Divide, kDivide},
        {"true_divide", two, Divide, kDivide},
        {"pow", two, Power, kPower},
        {"power", two, Power, kPower},
        {"minimum", two, Arithmetic, kMinimum},
        {"maximum", two, Arithmetic, kMaximum},
        {"clip", {"a", "min", "max"}, Clip, kConvert, 2},
        {"where", {"condition", "x", "y"}, Where, kWhere},
        {"abs", one, Arithmetic, kAbs},
        {"absolute", one, Arithmetic, kAbs},
        {"sign", one, Arithmetic, kSign},
        {"sqrt", one, OfReals, kSqrt},
        {"exp", one, OfReals, kExp},
        {"log", one, OfReals, kLog},
        {"log1p", one, OfReals, kLog1p},
        {"log2", one, OfReals, kLog2},
        {"log10", one, OfReals, kLog10},
        {"sin", one, OfReals, kSin},
        {"cos", one, OfReals, kCos},
        {"tanh", one, OfReals, kTanh},
        {"sigmoid", one, OfReals, kSigmoid},
        {"floor", one, ToWhole, kFloor},
        {"ceil", one, ToWhole, kCeil},
        {"round", {"a", "decimals"}, Round, kRound, 1},
        {"isnan", one, Classify, kIsNan},
        {"isfinite", one, Classify, kIsFinite},
    };
  }();
  return *table;
}

}  // namespace

absl::StatusOr<Operand> Call::Compute(ElementOp op, DType dtype,
                                      std::span<const Operand> operands) const {
  const DType working = WorkingType(dtype);
  std::vector<Value> values;
  Shape shape;
  for (const Operand& operand : operands) {
    const DType wanted = op == kWhere && values.empty() ? DType::kBool : working;
    if (const std::optional<Number> number = operand.OutOfRange(wanted)) {
      return Invalid(*number, " does not fit ", wanted, "; cast the tensor to a wider dtype first");
    }
    shape = BroadcastShape(shape, operand.shape()).value();
    REAXIS_RETURN_IF_ERROR(CheckSize(operand.shape(), ElementSize(working)));
    values.push_back(operand.In(wanted, graph));
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(working)));
  if (op == kConvert) return Operand(values[0], dtype);
  if (GivesBool(op)) return Operand(Apply(op, DType::kBool, std::move(values)));
  return Operand(Apply(op, working, std::move(values)), dtype);
}

const Function* FindFunction(std::string_view name) {
  const auto found = std::ranges::find(Table(), name, &Function::name);
  return found == Table().end() ? nullptr : &*found;
}

const Function& FindOperator(std::string_view symbol, std::size_t operand_count) {
  return *std::ranges::find_if(Table(), [&](const Function& each) {
    return each.name == symbol && each.parameters.size() == operand_count;
  });
}

std::vector<std::string_view> FunctionNames() {
  std::vector<std::string_view> names;
  for (const Function& function : Table()) {
    if (IsPlainName(function.name)) names.push_back(function.name);
  }
  return names;
}

absl::StatusOr<Operand> CallFunction(const Function& function, Graph& graph,
                                     std::vector<std::optional<Operand>> arguments) {
  Call call{function.name, function.op, graph};
  Shape shape;
  bool broadcasts = true;
  for (std::optional<Operand>& argument : arguments) {
    call.given.push_back(argument.has_value());
    if (!argument) continue;
    if (IsComplex(argument->dtype())) return CheckReal(argument->dtype());
    const std::optional<Shape> common = BroadcastShape(shape, argument->shape());
    broadcasts &= common.has_value();
    if (common) shape = *common;
    call.arguments.push_back(*std::move(argument));
  }
  if (!broadcasts) {
    return Invalid("the shapes ", Joined(call.arguments, " and ", &Operand::shape),
                   " do not broadcast; counted from the end, extents must be equal or 1");
  }
  REAXIS_RETURN_IF_ERROR(CheckGraphSize(graph));
  return function.apply(call);
}

}  // namespace reaxis
