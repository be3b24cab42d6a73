// The steps that change values and keep the shape.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/tensor/box.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using enum Parameter::Type;
using enum Parameter::Passing;

absl::Status CheckCast(const Step& step) {
  const auto dtype = step.Get<DType>("dtype");
  const auto round = step.Get<std::string>("round");
  if (!step.Has("round") || round == "nearest" || IsInteger(dtype)) return absl::OkStatus();
  return Invalid("round=", round, " applies only to a cast to an integer, not to ", dtype);
}

absl::StatusOr<Results> LowerCast(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  const auto dtype = step.Get<DType>("dtype");
  if (IsComplex(x.dtype()) && !IsComplex(dtype)) {
    return Invalid("a cast from ", x.dtype(), " to ", dtype,
                   " would drop the imaginary part; cast to complex64 or complex128");
  }
  return x.Converted(dtype, step.Get<std::string>("round") == "nearest");
}

// x * factor + term, or (x - term) / factor when `standardize`. Each list holds one value, or one
// for each index of `axis`.
struct Affine {
  bool standardize;
  std::vector<double> factor;
  std::vector<double> term;
  DimensionIndex axis = 0;
};

// Whether x * factor has the same bits in float32 as in float64 and then rounded. For a narrower x
// that takes an exact product, which a small whole factor gives.
bool MultipliesInFloat32(DType x, double factor) {
  if (x == DType::kFloat32) {
    return std::abs(factor) <= FLT_MAX && static_cast<float>(factor) == factor;
  }
  return std::abs(factor) <= 4096 && std::trunc(factor) == factor;
}

// The formula as written, in float64, and rounded once.
Value ApplyAffine(const Affine& affine, const Value& x) {
  using enum ElementOp;
  const auto list = [&](const std::vector<double>& values, DType dtype = DType::kFloat64) {
    Shape shape(x.shape().size(), 1);
    if (values.size() > 1) shape[affine.axis] = std::ssize(values);
    std::vector<Number> numbers(values.size());
    std::ranges::transform(values, numbers.begin(), Number::Real);
    return ConstantOf(x.graph(), {dtype, shape}, numbers);
  };
  const auto all = [](const std::vector<double>& values, auto holds) {
    return std::ranges::all_of(values, holds);
  };
  const auto& [standardize, factors, terms, axis] = affine;
  const bool adds = !all(terms, [](double term) { return term == 0 && std::signbit(term); });
  const auto is_plain_term = [&](double term) {
    return affine.standardize ? StandardizesExactly(term, 1) : !std::isnan(term);
  };
  const auto is_plain_factor = [&](double factor) {
    return affine.standardize ? StandardizesExactly(0, factor) : !std::isnan(factor);
  };
  const bool has_own_op =
      x.dtype() != DType::kFloat64 && all(terms, is_plain_term) && all(factors, is_plain_factor);
  if (!has_own_op) {
    const auto then = [&](const Value& y, ElementOp op, const std::vector<double>& values) {
      return Apply(op, DType::kFloat64, {y, list(values)});
    };
    Value y = x.Converted(DType::kFloat64);
    y = standardize ? then(then(y, kSubtract, terms), kDivide, factors)
                    : then(y, kMultiply, factors);
    return (!standardize && adds ? then(y, kAdd, terms) : y).Converted(x.dtype());
  }
  if (standardize) {
    std::vector<double> reciprocals = factors;
    for (double& each : reciprocals) each = 1 / each;
    return Apply(kStandardize, x.dtype(), {x, list(terms), list(factors), list(reciprocals)});
  }
  const bool is_narrow =
      all(factors, [&](double each) { return MultipliesInFloat32(x.dtype(), each); });
  if (!adds && is_narrow) return Apply(kTimes, x.dtype(), {x, list(factors, DType::kFloat32)});
  return Apply(kScale, x.dtype(), {x, list(factors), list(terms)});
}

absl::StatusOr<Results> LowerAffine(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  const bool scales = step.Has("scale") || step.Has("offset");
  const bool standardizes = step.Has("mean") || step.Has("std");
  if (scales == standardizes) {
    return Invalid("give scale and offset, or mean and std",
                   scales ? ", but not both kinds" : "; one of a pair is enough");
  }
  REAXIS_RETURN_IF_ERROR(CheckReal(x.dtype()));
  if (!IsFloat(x.dtype())) {
    return Invalid("the tensor is ", x.dtype(),
                   ", but affine takes floats; put cast(float32) before it");
  }
  const std::string_view factor = scales ? "scale" : "std";
  const std::string_view term = scales ? "offset" : "mean";
  Affine affine{standardizes, step.Get<std::vector<double>>(factor),
                step.Get<std::vector<double>>(term)};
  if (affine.factor.empty()) affine.factor = {1.0};
  if (affine.term.empty()) affine.term = {scales ? -0.0 : 0.0};  // Keeps the sign of a zero.
  const auto axis = step.Get<Index>("axis");
  if (affine.factor.size() > 1 || affine.term.size() > 1 || axis != -1) {
    REAXIS_ASSIGN_OR_RETURN(affine.axis, CheckAxis(axis, x.shape()));
    const Index extent = x.shape()[affine.axis];
    for (const auto& [name, length] :
         {std::pair(factor, std::ssize(affine.factor)), std::pair(term, std::ssize(affine.term))}) {
      if (length == 1 || length == extent) continue;
      return Invalid(name, " has ", length, " values, but axis ", axis, " of shape ", x.shape(),
                     " needs 1 or ", extent);
    }
  }
  return ApplyAffine(affine, x);
}

absl::StatusOr<Results> LowerNormalize(const Step& step, Lowering& lowering) {
  Value x = lowering.x();
  REAXIS_RETURN_IF_ERROR(CheckReal(x.dtype()));
  REAXIS_ASSIGN_OR_RETURN(Indices axes, CheckAxisSet(step.Find<Indices>("axes"), x.shape()));
  REAXIS_RETURN_IF_ERROR(CheckSize(Pick(x.shape(), OtherAxes(axes, x.rank())), sizeof(double)));
  if (!step.Has("axes") && x.rank() > 1 && x.shape().back() < ElementCount(x.shape())) {
    lowering.NoteSurprise(
        "normalize() divides by one norm of the whole tensor; normalize(axes=[-1]) takes each row");
  }
  if (!IsFloat(x.dtype())) x = x.Converted(DType::kFloat64);
  const Fold fold{.results = {{DivisorOp::kNorm, DType::kFloat64}}, .axes = std::move(axes)};
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Value> norms, AddFold(fold, {x}, /*keepdims=*/true));
  if (x.dtype() == DType::kFloat64) return Apply(ElementOp::kDivide, x.dtype(), {x, norms[0]});
  // A narrower result does not show the rounding of a reciprocal, and a product is much quicker.
  const Value one = Scalar(x.graph(), DType::kFloat64, Number::Real(1));
  return Apply(ElementOp::kTimes, x.dtype(),
               {x, Apply(ElementOp::kDivide, DType::kFloat64, {one, norms[0]})});
}

}  // namespace

std::vector<StepDefinition> ValueSteps() {
  return {
      {"cast",
       "Changes the dtype",
       {{"dtype", kDType, kRequired},
        {.name = "round",
         .type = kWord,
         .passing = kOptional,
         .fallback = "toward_zero",
         .noun = "rounding",
         .choices = {"nearest", "toward_zero"},
         .synonyms = {{"zero", "toward_zero"}, {"trunc", "toward_zero"}}}},
       LowerCast,
       CheckCast},
      {"affine",
       "Scales and shifts",
       {{"scale", kReals, kOptional},
        {"offset", kReals, kOptional},
        {"mean", kReals},
        {"std", kReals},
        WithAxisNames({"axis", kInteger, kKeyword, -1, Parameter::Printing::kBesideLists})},
       LowerAffine},
      {"normalize", "Divides by the L2 norm", {AxesParameter()}, LowerNormalize},
  };
}

}  // namespace reaxis
