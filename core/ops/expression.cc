#include "core/ops/expression.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/ops/calls.h"
#include "core/ops/checks.h"
#include "core/ops/name_clash.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Term::Kind;
using Outcome = absl::StatusOr<Operand>;

constexpr Index kUsesOfANumber = 8;

// An operator on weak operands gives weak ones, as Python's does on numbers. Gives nothing where
// the shapes do not simply pair up.
std::optional<Outcome> OperateOnNumbers(const Term& term, const Operand& left,
                                        const Operand& right) {
  if (!left.weak() || !right.weak()) return std::nullopt;
  if (left.shape() != right.shape() && !left.shape().empty() && !right.shape().empty()) {
    return std::nullopt;
  }
  const Operand& larger = left.shape().empty() ? right : left;
  std::vector<Number> results;
  for (std::size_t i = 0; i < larger.numbers().size(); ++i) {
    const Number& first = left.numbers()[left.shape().empty() ? 0 : i];
    const Number& second = right.numbers()[right.shape().empty() ? 0 : i];
    const absl::StatusOr<Number> result =
        term.items.size() == 1 ? Operate(term.text, first) : Operate(term.text, first, second);
    if (!result.ok()) return Invalid(Brief(term), " ", result.status().message());
    results.push_back(*result);
  }
  return Operand(larger.shape(), std::move(results));
}

class ExpressionLowering {
 public:
  explicit ExpressionLowering(Lowering& lowering)
      : lowering_(lowering), graph_(lowering.x().graph()) {}

  Outcome Evaluate(const Term& term) {
    Outcome outcome = Dispatch(term);
    if (!outcome.ok()) return At(term.place, outcome.status());
    return outcome;
  }

  absl::StatusOr<Value> Rounded(const Operand& operand) {
    if (const std::optional<Number> number = operand.OutOfRange(operand.dtype())) {
      return Invalid(*number, " does not fit ", operand.dtype());
    }
    return operand.In(operand.dtype(), graph_);
  }

 private:
  Outcome Dispatch(const Term& term) {
    if (!term.Is(kOperator) && IsArithmetic(term)) {
      const auto shape_of = [this](const Term& tensor) { return ShapeOfTerm(tensor); };
      REAXIS_ASSIGN_OR_RETURN(const Number number, Calculate(term, shape_of));
      allowance_ += kUsesOfANumber;
      return Operand(number);
    }
    if (term.IsName("x") || term.Is(kTensor)) {
      REAXIS_ASSIGN_OR_RETURN(const Value value,
                              lowering_.Find(term.Is(kName) ? kSelfName : term.text));
      return Operand(value);
    }
    if (term.Is(kOperator)) return Operator(term);
    if (term.Is(kList)) return List(term);
    if (term.Is(kIndexing)) return Indexed(term);
    if (term.Is(kShape)) return Extents(term);
    if (term.Is(kCall)) {
      const Function* function = FindFunction(term.text);
      return function != nullptr ? FunctionCall(*function, term) : StepCall(term);
    }
    const std::string_view hint = !term.Is(kName) ? ""
                                  : term.text.starts_with("x.")
                                      ? "; a tensor has only .shape, and functions go in front"
                                      : "; any tensor but x is written as @name";
    return Invalid("expected a tensor, a number or a list but found ", Brief(term), hint);
  }

  absl::StatusOr<Shape> ShapeOfTerm(const Term& term) {
    REAXIS_ASSIGN_OR_RETURN(const Operand operand, Evaluate(term));
    return operand.shape();
  }

  Outcome Extents(const Term& term) {
    REAXIS_ASSIGN_OR_RETURN(const Shape shape, ShapeOfTerm(term.items[0]));
    std::vector<Number> extents;
    for (const Index extent : shape) extents.push_back(Number::Integer(extent));
    return Operand({Rank(shape)}, std::move(extents));
  }

  Outcome Operator(const Term& term) {
    std::vector<std::optional<Operand>> operands;
    for (const Term& item : term.items) {
      REAXIS_ASSIGN_OR_RETURN(operands.emplace_back(), Evaluate(item));
    }
    for (const std::optional<Operand>& operand : operands) {
      allowance_ -= std::ssize(operand->numbers());
    }
    if (allowance_ < 0) {
      return Invalid("too many operators act on a long list; give it as an input");
    }
    if (auto numbers = OperateOnNumbers(term, *operands.front(), *operands.back())) {
      return *std::move(numbers);
    }
    return Called(FindOperator(term.text, term.items.size()), std::move(operands));
  }

  Outcome List(const Term& term) {
    Shape shape;
    std::vector<Number> numbers;
    for (const Term& item : term.items) {
      REAXIS_ASSIGN_OR_RETURN(const Operand operand, Evaluate(item));
      if (!operand.weak()) {
        return InvalidAt(item, "a list holds only numbers; stack() joins tensors");
      }
      if (&item != term.items.data() && operand.shape() != shape) {
        return InvalidAt(item, "the items of a list have the shapes ", shape, " and ",
                         operand.shape(), "; they must be equal");
      }
      shape = operand.shape();
      numbers.insert(numbers.end(), operand.numbers().begin(), operand.numbers().end());
    }
    shape.insert(shape.begin(), std::ssize(term.items));
    REAXIS_RETURN_IF_ERROR(ByteSize({DType::kFloat64, shape}).status());
    return Operand(std::move(shape), std::move(numbers));
  }

  Outcome Indexed(const Term& term) {
    REAXIS_ASSIGN_OR_RETURN(const Operand base, Evaluate(term.items[0]));
    REAXIS_ASSIGN_OR_RETURN(const Step slice,
                            BindStep("slice", std::span(term.items).subspan(1), term.place));
    if (!base.weak()) {
      REAXIS_ASSIGN_OR_RETURN(const Value sliced, Lower(slice, base.tensor()));
      return Operand(sliced, base.dtype());
    }
    const auto keeps_all = [](const SliceItem& item) {
      return std::holds_alternative<SliceMark>(item) || item == SliceItem(SliceRange());
    };
    if (slice.Find<Term>("indices") ||
        !std::ranges::all_of(slice.Get<std::vector<SliceItem>>("indices"), keeps_all)) {
      return Invalid("a list is indexed only by :, ... and None, which add axes");
    }
    const Value blank = Scalar(graph_, DType::kBool, {}).Stretched(base.shape());
    REAXIS_ASSIGN_OR_RETURN(const Value sliced, Lower(slice, blank));
    return Operand(sliced.shape(), base.numbers());
  }

  Outcome FunctionCall(const Function& function, const Term& term) {
    REAXIS_ASSIGN_OR_RETURN(const std::vector<const Term*> bound, BindFunction(function, term));
    std::vector<std::optional<Operand>> arguments(bound.size());
    for (std::size_t i = 0; i < bound.size(); ++i) {
      if (bound[i] == nullptr) continue;
      REAXIS_ASSIGN_OR_RETURN(arguments[i], Evaluate(*bound[i]));
    }
    return Called(function, std::move(arguments));
  }

  // Pixels and samples are narrow integers, whose arithmetic is seldom meant to wrap.
  Outcome Called(const Function& function, std::vector<std::optional<Operand>> arguments) {
    using enum ElementOp;
    std::vector<const Value*> earlier;
    for (const std::optional<Operand>& each : arguments) {
      if (!each || each->weak() || each->tensor().labels().empty()) continue;
      for (const Value* other : earlier) NoteNameClash(*other, each->tensor(), lowering_);
      earlier.push_back(&each->tensor());
    }
    REAXIS_ASSIGN_OR_RETURN(Operand result, CallFunction(function, graph_, std::move(arguments)));
    const ElementOp op = function.op;
    const bool grows = op == kAdd || op == kSubtract || op == kMultiply || op == kPower;
    const DType dtype = result.dtype();
    if (grows && IsInteger(dtype) && ElementSize(dtype) <= 2) {
      lowering_.NoteSurprise(Cat("arithmetic in ", dtype, " wraps around, as in NumPy; ",
                                 "cast(float32) first if a result may not fit"));
    }
    return result;
  }

  Outcome StepCall(const Term& term) {
    REAXIS_ASSIGN_OR_RETURN(const std::string_view name, FindCallable("function", term.text));
    if (term.items.empty() || term.items[0].Is(kKeyword)) {
      return Invalid("the first argument of ", name, " is a tensor here, as in ", name, "(x)");
    }
    if ((name == "compare" || name == "reduce") && term.items[0].Is(kName) &&
        !term.items[0].IsName("x")) {
      return Invalid("the first argument of ", name, " is a tensor here, as in ", name, "(x, ",
                     name == "compare" ? "dot, @y)" : "sum)");
    }
    if ((name == "max" || name == "min") && term.items.size() == 2 && term.items[1].Is(kNumber) &&
        term.items[1].text == "0") {
      lowering_.NoteSurprise(Cat(name, "(x, 0) folds axis 0, as in NumPy; ", name,
                                 "imum(x, 0) compares each element with 0"));
    }
    REAXIS_ASSIGN_OR_RETURN(const Step step,
                            BindStep(name, std::span(term.items).subspan(1), term.place));
    REAXIS_ASSIGN_OR_RETURN(const Operand first, Evaluate(term.items[0]));
    // A reduction of a narrow float is part of the expression, and so is not rounded yet.
    const DType working = WorkingType(first.dtype());
    if (working != first.dtype() && step.name() == "reduce" && !step.Has("dtype")) {
      REAXIS_RETURN_IF_ERROR(CheckSize(first.shape(), ElementSize(working)));
      REAXIS_ASSIGN_OR_RETURN(const Value folded, Lower(step, first.In(working, graph_)));
      return Operand(folded, folded.dtype() == working ? first.dtype() : folded.dtype());
    }
    REAXIS_ASSIGN_OR_RETURN(const Value entering, Rounded(first));
    REAXIS_ASSIGN_OR_RETURN(const Value result, Lower(step, entering));
    return Operand(result);
  }

  absl::StatusOr<Value> Lower(const Step& step, const Value& entering) {
    REAXIS_ASSIGN_OR_RETURN(const Results results, lowering_.Lower(step, entering));
    if (results.values.size() == 1) return results.values[0];
    return Invalid(step.name(),
                   " has several results; name them in a statement, as in a, b = ", step.name(),
                   "(...);");
  }

  Lowering& lowering_;
  Graph& graph_;
  // How many more numbers operators may act on. It keeps the time in proportion to the text.
  Index allowance_ = Index{kMaxTermDepth} * kMaxTermDepth;
};

}  // namespace

absl::StatusOr<Value> LowerExpression(const Term& expression, Lowering& lowering) {
  ExpressionLowering lowered(lowering);
  REAXIS_ASSIGN_OR_RETURN(const Operand operand, lowered.Evaluate(expression));
  return lowered.Rounded(operand);
}

}  // namespace reaxis
