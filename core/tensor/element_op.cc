#include "core/tensor/element_op.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

struct OpFacts {
  ElementOp op;
  std::string_view name;
  int cost = 1;          // On elements of up to four bytes.
  int integer_cost = 0;  // Where integers take a loop without vectors.
};

using enum ElementOp;

constexpr OpFacts kOps[] = {
    {kConvert, "cast"},
    {kConvertToNearest, "cast", 2},
    {kSwapBytes, "swap bytes"},
    {kSpreadNan, "mark NaN", 8},
    {kTimes, "scale", 3},
    {kScale, "scale and offset", 3},
    {kStandardize, "subtract and divide", 5},
    {kAdd, "add"},
    {kSubtract, "subtract"},
    {kMultiply, "multiply"},
    {kDivide, "divide", 4},
    {kFloorDivide, "floor divide", 400, 80},
    {kModulo, "modulo", 400, 80},
    {kPower, "power", 200, 200},
    {kMinimum, "minimum"},
    {kMaximum, "maximum"},
    {kNegate, "negate"},
    {kAbs, "abs"},
    {kSign, "sign"},
    {kAnd, "and"},
    {kOr, "or"},
    {kXor, "xor"},
    {kNot, "not"},
    {kCountBits, "count bits", 8},
    {kLess, "less"},
    {kLessEqual, "less or equal"},
    {kEqual, "equal"},
    {kNotEqual, "not equal"},
    {kIsNan, "isnan"},
    {kIsFinite, "isfinite"},
    {kWhere, "where", 2},
    {kFloor, "floor"},
    {kCeil, "ceil"},
    {kRound, "round"},
    {kSqrt, "sqrt", 6},
    {kExp, "exp", 8},
    {kLog, "log", 12},
    {kLog1p, "log1p", 16},
    {kLog2, "log2", 12},
    {kLog10, "log10", 160},
    {kSin, "sin", 160},
    {kCos, "cos", 160},
    {kTanh, "tanh", 16},
    {kSigmoid, "sigmoid", 12},
};

const OpFacts& FindOp(ElementOp op) { return *std::ranges::find(kOps, op, &OpFacts::op); }

}  // namespace

std::string_view OpName(ElementOp op) { return FindOp(op).name; }

int OpCost(ElementOp op, DType dtype) {
  const OpFacts& facts = FindOp(op);
  if (facts.integer_cost > 0 && !IsFloat(dtype)) return facts.integer_cost;
  // No processor that we build for rounds to a float of eight bits by itself.
  const int rounding = IsFloat(dtype) && ElementSize(dtype) == 1 ? 8 : 0;
  return facts.cost * std::max<int>(ElementSize(dtype) / 4, 1) + rounding;
}

bool StandardizesExactly(double mean, double std) {
  const auto is_moderate = [](double value) {
    return std::abs(value) >= 0x1p-200 && std::abs(value) <= 0x1p200;
  };
  return std > 0 && is_moderate(std) && (mean == 0 || is_moderate(mean));
}

}  // namespace reaxis
