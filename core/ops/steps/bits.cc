// The steps between one element for each bit and eight bits in each byte.
#include <vector>

#include "core/ops/checks.h"
#include "core/ops/lowering.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

constexpr Index kBits = 8;
constexpr DType kByte = DType::kUint8;

// The value of each bit of a byte, along a first axis that has `inner_rank` more after it.
Value Weights(const Step& step, Graph& graph, Index inner_rank) {
  const bool big = step.Get<std::string>("bitorder") == "big";
  std::vector<Number> weights(kBits);
  for (Index bit = 0; bit < kBits; ++bit) {
    weights[bit] = Number::Integer(big ? 128 >> bit : 1 << bit);
  }
  Shape shape(inner_rank + 1, 1);
  shape[0] = kBits;
  return ConstantOf(graph, {kByte, shape}, weights);
}

absl::StatusOr<Results> LowerPack(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  if (x.dtype() != DType::kBool && !IsInteger(x.dtype())) {
    return Invalid("the tensor is ", x.dtype(),
                   ", but packbits takes bool and integers; put map(x > 0) before it");
  }
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.Get<Index>("axis"), x.shape()));
  Shape grouped = x.shape();
  grouped[axis] = CeilDiv(grouped[axis], kBits);
  grouped.insert(grouped.begin() + axis + 1, kBits);
  REAXIS_RETURN_IF_ERROR(CheckSize(grouped, 1));

  Value bits = x.Converted(DType::kBool);
  Shape missing = x.shape();
  missing[axis] = grouped[axis] * kBits - x.shape()[axis];
  if (missing[axis] > 0) {
    bits = Concatenate({bits, Scalar(x.graph(), DType::kBool, {}).Stretched(missing)}, axis);
  }
  const Value weighted =
      Apply(ElementOp::kWhere, kByte,
            {bits.Reshaped(grouped), Weights(step, x.graph(), x.rank() - axis - 1),
             Scalar(x.graph(), kByte, {})});
  REAXIS_ASSIGN_OR_RETURN(const auto bytes,
                          AddFold({.results = {{ReduceOp::kSum, kByte}}, .axes = {axis + 1}},
                                  {weighted}, /*keepdims=*/false));
  return bytes[0].Labelled(Resampled(x.labels(), {axis}));
}

absl::StatusOr<Results> LowerUnpack(const Step& step, Lowering& lowering) {
  const Value& x = lowering.x();
  if (x.dtype() != kByte) {
    return Invalid("the tensor is ", x.dtype(), ", but unpackbits takes uint8");
  }
  REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(step.Get<Index>("axis"), x.shape()));
  Shape grouped = x.shape();
  grouped.insert(grouped.begin() + axis + 1, 1);
  REAXIS_RETURN_IF_ERROR(CheckSize(grouped, kBits));
  Shape shape = x.shape();
  const Index extent = shape[axis] *= kBits;
  const Index count = step.Find<Index>("count").value_or(extent);
  if (count < -extent || count > extent) {
    return Invalid("count is ", count, ", but axis ", axis, " of shape ", x.shape(), " has ",
                   extent, " bits");
  }
  const Value masked = Apply(ElementOp::kAnd, kByte,
                             {x.Reshaped(grouped), Weights(step, x.graph(), x.rank() - axis - 1)});
  return Apply(ElementOp::kMinimum, kByte, {masked, Scalar(x.graph(), kByte, Number::Integer(1))})
      .Reshaped(shape)
      .Selected({axis, 0, 1, count < 0 ? extent + count : count})
      .Labelled(Resampled(x.labels(), {axis}));
}

}  // namespace

std::vector<StepDefinition> BitSteps() {
  const Parameter order = {.name = "bitorder",
                           .type = Parameter::Type::kWord,
                           .fallback = "big",
                           .noun = "bit order",
                           .choices = {"big", "little"}};
  return {
      {"packbits", "Makes a byte of each eight elements", {AxisParameter(-1), order}, LowerPack},
      {"unpackbits",
       "Makes an element of each bit",
       {AxisParameter(-1), {"count"}, order},
       LowerUnpack},
  };
}

}  // namespace reaxis
