#include "tests/support/random_chain.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/resolve.h"
#include "tests/support/step_model.h"

namespace reaxis::testing {
namespace {

constexpr DimensionIndex kHighestRank = 7;

Term Named(std::string name) { return {.kind = Term::Kind::kTensor, .text = std::move(name)}; }

class CaseMaker {
 public:
  CaseMaker(Random& random, Index elements) : random_(random), room_(4 * elements) {
    const TensorSpec spec = {random_.OneIn(3) ? DType::kFloat32 : random_.Pick(AllDTypes()),
                             DrawShape(elements)};
    case_.inputs.push_back(RandomValues(random_, spec));
    results_ = {{"", spec}};
    for (const StepModel& model : AllStepModels()) {
      models_.insert(models_.end(), model.weight, &model);
    }
  }

  Case Draw(Index steps) && {
    const bool is_program = random_.OneIn(3);
    for (Index step = 1; step <= steps; ++step) {
      const bool ends_statement = step == steps || (is_program && random_.OneIn(2));
      while (!TryStep(ends_statement)) {
      }
      if (!ends_statement || (step == steps && (!is_program || random_.OneIn(2)))) continue;
      NameResults();
      step < steps ? DrawSource() : DrawOutputs();
    }
    return std::move(case_);
  }

 private:
  Statement& statement() { return case_.chain.statements.back(); }

  // Names the results of the statement, and starts another.
  void NameResults() {
    for (const OutputSpec& result : results_) {
      values_.push_back({Cat("v", values_.size()), result.spec});
      statement().names.push_back(Named(values_.back().name));
    }
    case_.chain.statements.emplace_back();
  }

  void DrawSource() {
    const Tensor source = random_.OneIn(4)   ? case_.inputs[0]
                          : random_.OneIn(2) ? values_.back()
                                             : random_.Pick(values_);
    if (!source.name.empty()) statement().sources = {Named(source.name)};
    results_ = {{"", source.spec}};
  }

  void DrawOutputs() {
    for (const Index value : random_.Permutation(std::ssize(values_))) {
      if (!statement().sources.empty() && random_.OneIn(3)) continue;
      statement().sources.push_back(Named(values_[value].name));
    }
  }

  // Keeps the step that it draws unless a result is too large.
  bool TryStep(bool ends_statement) {
    const std::size_t inputs_before = case_.inputs.size();
    Drawer drawer(random_, results_[0].spec, room_, ends_statement, case_.inputs, values_);
    if (std::optional<Step> step = random_.Pick(models_)->draw(drawer)) {
      statement().steps.push_back(*std::move(step));
      std::vector<OutputSpec> results = Outputs();
      if (std::ranges::all_of(results, [&](const OutputSpec& result) {
            return Rank(result.spec.shape) <= kHighestRank && Volume(result.spec.shape) <= room_;
          })) {
        results_ = std::move(results);
        return true;
      }
      statement().steps.pop_back();
    }
    case_.inputs.resize(inputs_before);
    return false;
  }

  std::vector<OutputSpec> Outputs() const {
    std::vector<InputSpec> inputs;
    for (const Tensor& input : case_.inputs) {
      inputs.push_back({input.name, input.spec});
      if (input.spec.shape.size() != 1 || input.spec.shape[0] > kMaxRank) continue;
      if (!IsInteger(input.spec.dtype)) continue;
      inputs.back().values.emplace();
      for (const Real value : ValuesOf(input)) {
        inputs.back().values->push_back(static_cast<Index>(RoundTo(DType::kInt64, value)));
      }
    }
    const absl::StatusOr<ResolvedChain> resolved = Resolve(case_.chain, inputs);
    if (!resolved.ok()) {
      CheckFailed(Cat(case_, " is refused: ", resolved.status().message()).c_str(), __FILE__,
                  __LINE__);
    }
    return resolved->outputs;
  }

  Shape DrawShape(Index elements) {
    const auto rank = static_cast<DimensionIndex>(random_.Pick({0, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5}));
    if (elements < 100'000 && random_.OneIn(2)) return AwkwardShape(random_, rank, elements);
    Shape shape(std::max(rank, 1));
    Index axes_left = Rank(shape);
    for (const Index axis : random_.Permutation(Rank(shape))) {
      const double share = --axes_left == 0 ? 1 : random_.Fraction();
      shape[axis] = std::max<Index>(std::llround(std::pow(elements, share)), 1);
      elements /= shape[axis];
    }
    return shape;
  }

  Random& random_;
  Index room_;
  std::vector<const StepModel*> models_;  // Each as often as its weight.
  Case case_;
  std::vector<Tensor> values_;       // Those that are named, without their data.
  std::vector<OutputSpec> results_;  // Of the statement so far.
};

}  // namespace

Case RandomCase(Random& random, Index elements, Index max_steps) {
  const Index steps = random.Between(1, max_steps);
  return CaseMaker(random, elements).Draw(steps);
}

std::string ToText(const Case& drawn) {
  std::string text = Cat(drawn.chain, " on ", drawn.inputs[0].spec);
  for (const Tensor& input : std::span(drawn.inputs).subspan(1)) {
    text += Cat(", @", input.name, " ", input.spec);
  }
  return text;
}

}  // namespace reaxis::testing
