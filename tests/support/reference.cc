#include "tests/support/reference.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ops/arguments.h"
#include "core/ops/axis_labels.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {

// Each file in tests/support/steps gives its models through one of these.
std::vector<StepModel> LayoutModels();
std::vector<StepModel> JoinModels();
std::vector<StepModel> BorderModels();
std::vector<StepModel> TakeModels();
std::vector<StepModel> ValueModels();
std::vector<StepModel> MapModels();
std::vector<StepModel> AxisModels();
std::vector<StepModel> ReduceModels();
std::vector<StepModel> CompareModels();
std::vector<StepModel> OrderModels();
std::vector<StepModel> ImageModels();

std::span<const StepModel> AllStepModels() {
  static const auto* const models = [] {
    auto* all = new std::vector<StepModel>;
    for (const auto family : {
             LayoutModels,  //
             JoinModels,
             BorderModels,
             TakeModels,
             ValueModels,
             MapModels,
             AxisModels,
             ReduceModels,
             CompareModels,
             OrderModels,
             ImageModels,
         }) {
      for (const StepModel& model : family()) all->push_back(model);
    }
    return all;
  }();
  return *models;
}

const Tensor& Scope::Find(const TensorName& name) const {
  if (name == kSelfName) return outer != nullptr ? *outer : self;
  const auto found = std::ranges::find(tensors, name, &Tensor::name);
  REAXIS_CHECK(found != tensors.end() || name == kFirstInputName);
  return found != tensors.end() ? *found : tensors[0];
}

Tensor Scope::Find(const Step& step, std::string_view parameter) const {
  const std::optional<Term> expression = step.Find<Term>(parameter);
  return expression ? Evaluate(*expression, *this).tensor : Find(step.Get<TensorName>(parameter));
}

std::vector<Expected> Evaluate(const Step& step, const Scope& scope) {
  const auto shape_of = [&](const Term& tensor) -> absl::StatusOr<Shape> {
    return Evaluate(tensor, scope).tensor.spec.shape;
  };
  const auto model = std::ranges::find(AllStepModels(), step.definition().name, &StepModel::name);
  REAXIS_CHECK(model != AllStepModels().end());
  const auto axis_of = [](const Term& name) { return FindAxis({}, name.text); };
  return model->evaluate(Settled(step, shape_of, axis_of).value(), scope);
}

std::vector<Expected> Reference(const Chain& chain, std::span<const Tensor> inputs) {
  std::vector<Tensor> tensors(inputs.begin(), inputs.end());
  std::vector<Expected> results;
  bool bitwise = true;  // Until something is computed, even a NaN has known bits.
  for (const Statement& statement : chain.statements) {
    results.assign(statement.sources.empty() ? 1 : 0, Expected::Bits(inputs[0]));
    for (const Term& source : statement.sources) {
      results.push_back(Expected::Bits(Scope{inputs[0], tensors}.Find(source.text)));
      results.back().tensor.name = source.text;
    }
    for (const Step& step : statement.steps) {
      results = Evaluate(step, {Tensor(results[0].tensor), tensors});
      for (const Expected& result : results) bitwise &= result.bitwise;
    }
    for (std::size_t i = 0; i < statement.names.size(); ++i) {
      results[i].tensor.name = statement.names[i].text;
      tensors.push_back(results[i].tensor);
    }
  }
  for (Expected& result : results) result.bitwise &= bitwise;
  if (results.size() == 1) results[0].tensor.name = "result";
  return results;
}

}  // namespace reaxis::testing
