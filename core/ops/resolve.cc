#include "core/ops/resolve.h"

#include <variant>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/lowering.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

// The reductions of a step that has more than one output, or null.
const ReduceStep* WithSeveralOutputs(const Step& step) {
  const auto* reduce = std::get_if<ReduceStep>(&step);
  return reduce != nullptr && reduce->ops.size() > 1 ? reduce : nullptr;
}

// Resolves one step, and adds its outputs to `chain` if there are several.
absl::Status ResolveStep(const Step& step, bool last, const InputIndex& inputs,
                         const TensorSpec& entering, ResolvedChain& chain) {
  const ReduceStep* several = WithSeveralOutputs(step);
  if (several != nullptr && !last) {
    return Invalid("only the last step may have several reductions, for each is an output");
  }
  ResolvedStep& resolved = chain.steps.emplace_back();
  Lowering lowering(inputs, entering, resolved);
  REAXIS_RETURN_IF_ERROR(std::visit([&](const auto& each) { return Lower(each, lowering); }, step));
  REAXIS_RETURN_IF_ERROR(lowering.Finish());
  if (several == nullptr) return absl::OkStatus();
  for (const ReduceOp op : several->ops) {
    REAXIS_ASSIGN_OR_RETURN(const DType natural, ResultType(op, entering.dtype));
    const TensorSpec spec{several->dtype.value_or(natural), resolved.result.shape};
    REAXIS_RETURN_IF_ERROR(ByteSize(spec).status());
    chain.outputs.push_back({std::string(OpName(op)), spec});
  }
  return absl::OkStatus();
}

}  // namespace

std::string InputLabel(std::size_t number, std::string_view name) {
  return Cat("input ", number, name.empty() ? "" : Cat(" (@", Printable(name), ")"));
}

absl::StatusOr<ResolvedChain> Resolve(const Chain& chain, std::span<const InputSpec> inputs) {
  const std::size_t count = chain.steps.size();
  if (count > kMaxSteps) return TooManySteps();
  REAXIS_ASSIGN_OR_RETURN(const InputIndex index, InputIndex::Make(inputs));
  ResolvedChain resolved;
  resolved.steps.reserve(count);  // So that `flowing` stays valid.
  const TensorSpec* flowing = &inputs[0].spec;
  for (std::size_t i = 0; i < count; ++i) {
    const Step& step = chain.steps[i];
    const absl::Status status = ResolveStep(step, i + 1 == count, index, *flowing, resolved);
    if (!status.ok()) {
      return StepError(i + 1, StepName(step), FromAbsl(status.message()),
                       i < chain.columns.size() ? chain.columns[i] : 0);
    }
    flowing = &resolved.steps.back().result;
  }
  if (resolved.outputs.empty()) resolved.outputs.push_back({"result", *flowing});
  return resolved;
}

}  // namespace reaxis
