// The steps that change values and keep the shape.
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
  return Derive(std::move(affine), {x}, x.spec());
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
  return Derive(Normalize{std::move(axes)}, {x}, x.spec());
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
        {"axis", kInteger, kKeyword, -1, Parameter::Printing::kBesideLists}},
       LowerAffine},
      {"normalize", "Divides by the L2 norm", {AxesParameter()}, LowerNormalize},
  };
}

}  // namespace reaxis
