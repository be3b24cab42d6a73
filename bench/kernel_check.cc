#include "bench/kernel_check.h"

#include <algorithm>
#include <string>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "tests/support/reference.h"

namespace reaxis::testing {
namespace {

Tensor FirstRows(Tensor tensor, Index rows) {
  tensor.spec.shape[0] = rows;
  tensor.data.bytes = tensor.data.bytes.first(DataBytes(tensor.spec));
  return tensor;
}

// How many rows the reference has time for, if each row of the result follows from one of the
// input.
Index RowsToCheck(const Chain& chain, const std::vector<Tensor>& inputs) {
  constexpr Index kMostElements = Index{1} << 26;
  const std::vector<const Step*> steps = AllSteps(chain);
  const Step& step = *steps[0];
  const bool is_pairs = step.name() == "compare" && step.Get<bool>("all_pairs") &&
                        step.Get<TensorName>("other") != kSelfName;
  const bool is_median =
      step.name() == "reduce" && ToText(step).find("median") != std::string::npos;
  if (steps.size() > 1 || !(is_pairs || is_median) || step.Find<Indices>("axes") != Indices{1}) {
    return kMaxIndex;
  }
  const Index row = is_pairs ? ElementCount(inputs[1].spec.shape) : 4 * inputs[0].spec.shape[1];
  return std::clamp<Index>(kMostElements / row, 1, is_pairs ? 9 : kMaxIndex);
}

}  // namespace

absl::Status CheckOutputs(Engine& engine, const Chain& chain, std::vector<Tensor> inputs,
                          std::vector<Tensor> outputs) {
  // A rounding may decide which elements topk takes, so it is checked on the scores that it got.
  if (const std::vector<const Step*> steps = AllSteps(chain);
      steps.size() == 2 && steps[1]->name() == "topk") {
    std::vector<Input> lent;
    lent.reserve(inputs.size());
    for (const Tensor& each : inputs) {
      lent.push_back(Input::FromBytes(each.spec, each.data.bytes, each.name));
    }
    REAXIS_ASSIGN_OR_RETURN(const std::vector<Tensor> scores,
                            engine.Apply(ToText(*steps[0]), lent));
    REAXIS_RETURN_IF_ERROR(CheckOutputs(engine, ChainOf({*steps[0]}), inputs, scores));
    return CheckOutputs(engine, ChainOf({*steps[1]}), scores, outputs);
  }
  if (const Index rows = RowsToCheck(chain, inputs);
      rows < kMaxIndex && rows < inputs[0].spec.shape[0]) {
    inputs[0] = FirstRows(inputs[0], rows);
    outputs[0] = FirstRows(outputs[0], rows);
  }
  const std::vector<Expected> expected = Reference(chain, inputs);
  for (std::size_t output = 0; output < outputs.size(); ++output) {
    const std::string mismatch = Mismatch(outputs[output], expected[output]);
    if (!mismatch.empty()) return absl::DataLossError(Cat("wrong result: ", mismatch));
  }
  return absl::OkStatus();
}

}  // namespace reaxis::testing
