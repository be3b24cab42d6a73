#include "core/ops/order.h"

#include <limits>

#include "core/base/status.h"
#include "core/ops/checks.h"
#include "core/tensor/box.h"

namespace reaxis {
namespace {

Value WithoutBool(const Value& x) {
  return x.dtype() == DType::kBool ? x.Converted(DType::kUint8) : x;
}

}  // namespace

Value AsRows(const Value& x, const Indices& axes) {
  Indices order = OtherAxes(axes, x.rank());
  const Shape matrix = {ElementCount(Pick(x.shape(), order)), ElementCount(Pick(x.shape(), axes))};
  order.insert(order.end(), axes.begin(), axes.end());
  return x.Transposed(order).Reshaped(matrix);
}

absl::StatusOr<std::vector<Value>> AddSorting(const Sorting& sorting, const Value& x,
                                              DimensionIndex axis) {
  Shape shape = Pick(x.shape(), OtherAxes({axis}, x.rank()));
  shape.push_back(sorting.keep);
  Indices back = AllAxes(x.rank() - 1);
  back.insert(back.begin() + axis, x.rank() - 1);

  const Value rows = AsRows(WithoutBool(x), {axis});
  std::vector<TensorSpec> specs;
  for (const DType dtype : ResultTypes(sorting, rows.dtype())) {
    REAXIS_RETURN_IF_ERROR(CheckSize(Pick(shape, back), ElementSize(dtype)));
    specs.push_back({dtype, {rows.shape()[0], sorting.keep}});
  }
  std::vector<Value> results;
  if (ElementCount(shape) > 0) {
    results = AddNode(x.graph(), Order{sorting}, {&rows, 1}, specs);
  } else {
    for (const TensorSpec& spec : specs) results.push_back(ConstantOf(x.graph(), spec, {}));
  }
  for (Value& result : results) result = result.Reshaped(shape).Transposed(back);
  if (sorting.gives_values) results[0] = results[0].Converted(x.dtype());
  return results;
}

absl::StatusOr<Value> AddQuantiles(const Quantiles& quantiles, std::vector<Value> operands,
                                   const Indices& axes) {
  const Value x = operands[0];
  const Index count = std::ssize(quantiles.q);
  Shape shape = Pick(x.shape(), OtherAxes(axes, x.rank()));
  shape.insert(shape.begin(), count);
  REAXIS_RETURN_IF_ERROR(CheckSize(shape, ElementSize(quantiles.dtype)));
  if (ElementCount(x.shape()) == 0) {
    const Number nan = Number::Real(std::numeric_limits<double>::quiet_NaN());
    return Scalar(x.graph(), quantiles.dtype, nan).Stretched(shape);
  }
  operands[0] = WithoutBool(x);
  if (operands.size() > 1) operands[1] = operands[1].Converted(DType::kBool);
  for (Value& operand : operands) operand = AsRows(operand, axes);
  const TensorSpec result = {quantiles.dtype, {operands[0].shape()[0], count}};
  return Derive(Order{quantiles}, operands, result).Transposed({1, 0}).Reshaped(shape);
}

}  // namespace reaxis
