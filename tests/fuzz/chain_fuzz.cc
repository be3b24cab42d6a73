// Any text is refused with a short message, or parses to steps that print and parse back the same.
// Those are then resolved and planned, for small, empty and huge tensors.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/base/status.h"
#include "core/ops/chain_text.h"
#include "core/ops/resolve.h"
#include "core/plan/plan.h"

namespace reaxis {
namespace {

void CheckRefusal(const absl::Status& status) {
  REAXIS_CHECK(absl::IsInvalidArgument(status));
  const std::string_view message = FromAbsl(status.message());
  REAXIS_CHECK(Printable(message, 1000) == message);
}

// The planner and the kernels trust what primitive.h promises.
void CheckGraph(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    const TensorSpec& result = graph.values[node.results[0]];
    REAXIS_CHECK(SizeFits(result.shape, 1));
    if (const auto* constant = std::get_if<Constant>(&node.primitive)) {
      REAXIS_CHECK(std::ssize(constant->bytes) == DataBytes(result));
    }
    for (const ValueId id : node.operands) {
      const TensorSpec& operand = graph.values[id];
      REAXIS_CHECK(id < node.results[0]);
      if (std::holds_alternative<Elementwise>(node.primitive)) {
        REAXIS_CHECK(operand.shape == result.shape);
      } else if (std::holds_alternative<Reshape>(node.primitive)) {
        REAXIS_CHECK(ElementCount(operand.shape) == ElementCount(result.shape));
      } else if (std::holds_alternative<Join>(node.primitive)) {
        REAXIS_CHECK(operand.dtype == result.dtype && operand.shape.size() == result.shape.size());
      }
    }
  }
}

void TryPlanning(const Chain& chain, const TensorSpec& spec, Access sink, Index memory) {
  const std::vector<InputSpec> specs = {{"", spec},
                                        {"a", spec},
                                        {"b", {spec.dtype, {spec.shape.back()}}},
                                        {"m", {DType::kBool, {spec.shape.front()}}},
                                        {"p", {DType::kInt32, {3}}, Indices{2, 0, 1}}};
  absl::StatusOr<ResolvedChain> resolved = Resolve(chain, specs);
  if (!resolved.ok()) return CheckRefusal(resolved.status());
  CheckGraph(resolved->graph);
  std::vector<Input> inputs;
  inputs.reserve(specs.size());
  for (const InputSpec& each : specs) inputs.push_back({std::string(each.name), each.spec});
  const auto state_bytes = [](const FoldPlan&) -> Index { return 24; };
  const absl::StatusOr<Plan> plan =
      PlanChain(*std::move(resolved), {inputs, sink, {.memory = memory}, state_bytes});
  REAXIS_CHECK(plan.ok() && Describe(chain, *plan).memory_bytes <= memory);
}

void Try(std::string_view text) {
  const absl::StatusOr<Chain> chain = ParseChain(text);
  if (!chain.ok()) return CheckRefusal(chain.status());
  // The texts are compared, not the steps, for a NaN equals nothing.
  const std::string printed = ToText(*chain);
  const absl::StatusOr<Chain> again = ParseChain(printed);
  REAXIS_CHECK(again.ok() && ToText(*again) == printed);

  TryPlanning(*chain, {DType::kFloat32, {2, 6, 4}}, Access::kMemory, 1 << 20);
  TryPlanning(*chain, {DType::kUint8, {5, 9}}, Access::kSequential, 1 << 20);
  TryPlanning(*chain, {DType::kInt16, {3, 0, Index{1} << 40}}, Access::kRandom, 1 << 20);
  TryPlanning(*chain, {DType::kFloat8E5m2, {1 << 20, 3 << 19, 1 << 21}}, Access::kSequential,
              1 << 28);
}

}  // namespace
}  // namespace reaxis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
