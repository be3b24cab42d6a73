// The step that computes an expression.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "core/ops/calls.h"
#include "core/ops/chain_text.h"
#include "tests/support/element_functions.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

using Family = ElementFunction::Family;
using Kind = Term::Kind;

DType Working(DType dtype) {
  return IsFloat(dtype) && ElementSize(dtype) < 4 ? DType::kFloat32 : dtype;
}

// A narrow float is held as float32 until the end of the step.
struct Part {
  Expected value;
  OperandType type;
};

Part Exact(const Tensor& tensor, bool weak = false) {
  return {Expected::Values(tensor), {tensor.spec.dtype, weak}};
}

Part Numbered(const Number& number) {
  const bool real = number.kind == Number::Kind::kReal;
  const DType dtype = real                                 ? DType::kFloat64
                      : number.kind == Number::Kind::kBool ? DType::kBool
                                                           : DType::kInt64;
  return Exact(MakeTensor(dtype, {}, {real ? number.real : static_cast<Real>(number.integer)}),
               true);
}

Part Apply(const ElementFunction* function, std::vector<Part> parts) {
  std::vector<OperandType> types;
  Shape shape;
  for (const Part& part : parts) {
    types.push_back(part.type);
    shape = CommonShape(shape, part.value.tensor.spec.shape);
  }
  const DType meeting = function->MeetingType(types).value();
  const DType working = Working(meeting);
  if (function->name == "**" && parts[1].type.weak &&
      ValuesOf(parts[1].value.tensor) == std::vector<Real>{2}) {
    function = FindElementFunction("*", 2);
    parts[1] = parts[0];
  }
  const bool of_integers = std::ranges::none_of(types, IsFloat, &OperandType::dtype);
  std::vector<Tensor> tensors;
  for (const Part& part : parts) {
    // A condition is not converted, nor are integers that are compared.
    const bool as_it_is = function->family == Family::kWhere
                              ? tensors.empty()
                              : function->family == Family::kComparison && of_integers;
    const Tensor tensor = as_it_is ? part.value.tensor : Casted(part.value.tensor, working);
    tensors.push_back(Stretched(tensor, shape, Rank(shape) - Rank(tensor.spec.shape)));
  }
  const std::vector<Numbers> numbers(tensors.begin(), tensors.end());
  const bool approximate =
      function->family == Family::kApproximate || (function->name == "**" && IsFloat(meeting));
  NewExpected result({function->ResultType(working), shape});
  std::array<Real, 3> operands{};
  for (Index i = 0; i < ElementCount(shape); ++i) {
    for (std::size_t k = 0; k < numbers.size(); ++k) operands[k] = numbers[k][i];
    const Real exact = function->Compute(std::span(operands).first(numbers.size()), working);
    result.SetWithin(i, exact, approximate ? 4 * Ulp(working, exact) : 0);
  }
  return {result.expected(), {function->ResultType(meeting)}};
}

// Only the outermost operation may be inexact, for the bounds of the inner ones are dropped.
Part Compute(const Term& term, const Scope& scope) {
  if (IsArithmetic(term)) {
    const auto shape_of = [&](const Term& tensor) -> absl::StatusOr<Shape> {
      return Compute(tensor, scope).value.tensor.spec.shape;
    };
    return Numbered(Calculate(term, shape_of).value());
  }
  if (term.Is(Kind::kName) || term.Is(Kind::kTensor)) {
    return Exact(scope.Find(term.Is(Kind::kName) ? TensorName(kSelfName) : term.text));
  }
  const ElementFunction* function = FindElementFunction(term.text, term.items.size());
  if (function == nullptr && !term.Is(Kind::kList)) {
    const std::string_view name =
        term.Is(Kind::kCall) ? *FindCallable("step", term.text) : std::string_view("slice");
    const Step step = BindStep(name, std::span(term.items).subspan(1), 0).value();
    const Part first = Compute(term.items[0], scope);
    const bool rounds = (step.name() != "slice" && step.name() != "reduce") || first.type.weak;
    const Tensor entering =
        Casted(first.value.tensor, rounds ? first.type.dtype : Working(first.type.dtype));
    const Expected result =
        Evaluate(step, {entering, scope.tensors, &scope.Find(TensorName(kSelfName))})[0];
    const DType dtype = result.tensor.spec.dtype;
    return {result,
            {dtype == entering.spec.dtype ? first.type.dtype : dtype,
             first.type.weak && name == "slice"}};
  }
  std::vector<Part> parts;
  for (const Term& item : term.items) parts.push_back(Compute(item, scope));
  if (function != nullptr) return Apply(function, std::move(parts));
  DType dtype = DType::kInt64;
  std::vector<Real> values;
  for (const Part& part : parts) {
    if (IsFloat(part.type.dtype)) dtype = DType::kFloat64;
    for (const Real value : ValuesOf(part.value.tensor)) values.push_back(value);
  }
  Shape shape = parts.empty() ? Shape() : parts[0].value.tensor.spec.shape;
  shape.insert(shape.begin(), std::ssize(parts));
  return Exact(MakeTensor(dtype, shape, values), true);
}

std::vector<Expected> Map(const Step& step, const Scope& scope) {
  return {Evaluate(step.Get<Term>("expression"), scope)};
}

// Draws the text of an expression whose operands broadcast to the shape of x.
class ExpressionDrawer {
 public:
  struct Drawn {
    std::string text;
    OperandType type;
  };

  explicit ExpressionDrawer(Drawer& drawer) : drawer_(drawer), random_(drawer.random()) {}

  Drawn Operation(int depth, bool outermost) {
    while (true) {
      const ElementFunction function =
          random_.Pick(random_.OneIn(3) ? AllElementFunctions().first(4) : AllElementFunctions());
      if (function.family == Family::kApproximate && !outermost) continue;
      std::vector<std::string> texts;
      std::vector<OperandType> types;
      const Index strong = random_.OneIn(4) ? drawer_.Position(function.arity) : 0;
      for (Index i = 0; i < function.arity; ++i) {
        const Drawn operand =
            i != strong && random_.OneIn(2) ? Literal() : Tensor(depth, outermost);
        texts.push_back(operand.text);
        types.push_back(operand.type);
      }
      const std::optional<DType> meeting = function.MeetingType(types);
      if (!meeting || (function.name == "**" && !IsPlainPower(texts[1], *meeting, outermost))) {
        continue;
      }
      const std::string text =
          IsPlainName(function.name) ? Cat(function.name, "(", Joined(texts, ", "), ")")
          : function.arity == 1      ? Cat("(", function.name, texts[0], ")")
                                     : Cat("(", texts[0], function.name, texts[1], ")");
      return {text, {function.ResultType(*meeting)}};
    }
  }

 private:
  // A square root differs from a power at minus infinity, and most powers of floats are inexact.
  static bool IsPlainPower(const std::string& exponent, DType dtype, bool outermost) {
    return exponent != "0.5" && (exponent == "2" || outermost || !IsFloat(dtype));
  }

  Drawn Literal() {
    const bool real = random_.OneIn(2);
    const auto number = [&] {
      return real ? Cat(random_.Pick({"0.5", "0.1", "2.75", "1e3", "(-1.5)"}))
                  : Cat(random_.Pick({0, 1, 2, 2, 3, 100}));
    };
    const OperandType type = {real ? DType::kFloat64 : DType::kInt64, true};
    const Index extent = drawer_.rank() > 0 ? drawer_.shape().back() : 0;
    if (extent == 0 || extent > 100 || !random_.OneIn(4)) return {number(), type};
    if (!real && random_.OneIn(3)) return {"x.shape[-1]", type};
    std::vector<std::string> items(extent);
    std::ranges::generate(items, number);
    return {Cat("[", Joined(items, ","), "]"), type};
  }

  Drawn Tensor(int depth, bool outermost) {
    const DType dtype = drawer_.spec().dtype;
    if (depth > 0 && random_.OneIn(2)) return Operation(depth - 1, false);
    if (drawer_.rank() > 0 && random_.OneIn(8)) {
      return {random_.Pick({"x[::-1]", "x[..., :1]"}), {dtype}};
    }
    if (outermost && drawer_.rank() > 0 && ElementCount(drawer_.shape()) > 0 && random_.OneIn(4)) {
      const std::string arguments = Cat("(x, axis=", drawer_.AnyAxis(), ", keepdims=true)");
      if (random_.OneIn(2)) {
        return {random_.Pick({"argmin", "count_nonzero"}) + arguments, {DType::kInt64}};
      }
      // Adding 0 settles the sign of a zero, which the greatest of equal elements leaves open.
      if (dtype != DType::kBool) {
        return {Cat("(", random_.Pick({"min", "max"}), arguments, "+0)"), {dtype}};
      }
    }
    if (random_.OneIn(2)) return {"x", {dtype}};
    TensorSpec spec = {random_.OneIn(2) ? dtype : drawer_.RealType(),
                       drawer_.SometimesUnit(drawer_.shape())};
    spec.shape.erase(
        spec.shape.begin(),
        spec.shape.begin() + (random_.OneIn(2) ? random_.Between(0, drawer_.rank()) : 0));
    return {TensorText(drawer_.Supply(spec)), {spec.dtype}};
  }

  Drawer& drawer_;
  Random& random_;
};

std::optional<Step> DrawMap(Drawer& drawer) {
  if (IsComplex(drawer.spec().dtype)) return std::nullopt;
  const std::string text = ExpressionDrawer(drawer).Operation(2, true).text;
  const Term term = ParseExpression(text).value();
  if (term.Is(Kind::kCall) && term.items[0].IsName("x")) {
    return BindStep(*FindCallable("step", term.text), std::span(term.items).subspan(1), 0).value();
  }
  return Step("map", {{"expression", term}});
}

}  // namespace

Expected Evaluate(const Term& expression, const Scope& scope) {
  const Part part = Compute(expression, scope);
  return Changed(part.value, [&](const Tensor& tensor) { return Casted(tensor, part.type.dtype); });
}

std::vector<StepModel> MapModels() { return {{"map", Map, DrawMap, 4}}; }

}  // namespace reaxis::testing
