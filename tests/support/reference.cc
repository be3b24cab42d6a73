#include "tests/support/reference.h"

#include <algorithm>
#include <type_traits>

#include "core/base/status.h"
#include "tests/support/reference_steps.h"

namespace reaxis::testing {
namespace {

std::vector<Expected> Evaluate(const CastStep& step, const Scope& scope) {
  return {Expected::Values(Casted(scope.self, step.dtype, step.round_to_nearest))};
}

std::vector<Expected> Evaluate(const AffineStep& step, const Scope& scope) {
  const Shape& shape = scope.self.spec.shape;
  const Index axis = FromFront(step.axis, Rank(shape));
  const Index extent = shape.empty() ? 1 : shape[axis];
  const Index inner = shape.empty() ? 1 : DenseStrides(shape, 1)[axis];
  const Numbers x(scope.self);
  NewTensor result(scope.self.spec);
  for (Index i = 0; i < x.size();) {
    for (Index position = 0; position < extent; ++position) {
      const auto at = [&](const std::vector<double>& list, double otherwise) {
        return list.empty() ? otherwise : list[list.size() == 1 ? 0 : position];
      };
      const bool standardize = step.scale.empty() && step.offset.empty();
      const double factor = at(standardize ? step.std : step.scale, 1);
      const double term = at(standardize ? step.mean : step.offset, 0);
      for (const Index end = i + inner; i < end; ++i) {
        const auto value = static_cast<double>(x[i]);
        result.Set(i, standardize ? (value - term) / factor : value * factor + term);
      }
    }
  }
  return {Expected::Values(result.tensor())};
}

}  // namespace

const Tensor& Scope::Find(const TensorName& name) const {
  if (name == "self") return self;
  const auto found = std::ranges::find(inputs, name, &Tensor::name);
  REAXIS_CHECK(found != inputs.end());
  return *found;
}

Tensor Casted(const Tensor& tensor, DType dtype, bool round_to_nearest) {
  if (tensor.spec.dtype == dtype) return tensor;
  const Numbers from(tensor);
  NewTensor to({dtype, tensor.spec.shape});
  const Index spacing = IsComplex(dtype) && !IsComplex(tensor.spec.dtype) ? 2 : 1;
  for (Index i = 0; i < from.size(); ++i) to.Set(i * spacing, from[i], round_to_nearest);
  return to.tensor();
}

std::vector<Expected> Reference(const Chain& chain, std::span<const Tensor> inputs) {
  std::vector<Expected> outputs = {Expected::Bits(inputs[0])};
  for (const Step& step : chain.steps) {
    const Expected entering = outputs[0];
    const Scope scope{entering.tensor, inputs};
    std::visit(
        [&](const auto& each) {
          auto result = Evaluate(each, scope);
          if constexpr (std::is_same_v<decltype(result), Tensor>) {
            outputs = {entering.bitwise ? Expected::Bits(result) : Expected::Values(result)};
          } else {
            outputs = std::move(result);
          }
        },
        step);
  }
  if (outputs.size() == 1) outputs[0].tensor.name = "result";
  return outputs;
}

}  // namespace reaxis::testing
