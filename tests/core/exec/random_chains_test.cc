// Random chains. Each step alone must agree with the reference, and the whole chain must give the
// bits of its steps whatever the threads, the memory limit, and the kinds of store and sink.

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/kernels/targets.h"
#include "core/ops/chain_text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"
#include "tests/support/random_chain.h"
#include "tests/support/reference.h"

namespace reaxis::testing {
namespace {

absl::Status Check(const std::vector<Tensor>& outputs, const std::vector<Expected>& expected) {
  if (outputs.size() != expected.size()) return absl::InternalError("the outputs differ in number");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = expected[i].tensor.name;
    const std::string mismatch =
        outputs[i].name == name ? Mismatch(outputs[i], expected[i]) : "has another name";
    if (!mismatch.empty()) return absl::InternalError(Cat(name, ": ", mismatch));
  }
  return absl::OkStatus();
}

// The outputs of the steps run one by one, on one thread and in memory.
absl::StatusOr<std::vector<Tensor>> RunStepByStep(const Case& drawn) {
  // The first is the one that enters the next step.
  std::vector<Tensor> tensors = drawn.inputs;
  tensors.push_back({std::string(kFirstInputName), tensors[0].spec, tensors[0].data});
  const auto find = [&](std::string_view name) {
    return *std::ranges::find(tensors, name, &Tensor::name);
  };
  std::vector<Tensor> outputs;
  for (const Statement& statement : drawn.chain.statements) {
    outputs.assign(statement.sources.empty() ? 1 : 0, drawn.inputs[0]);
    for (const Term& source : statement.sources) outputs.push_back(find(source.text));
    for (const Step& step : statement.steps) {
      tensors[0] = {"", outputs[0].spec, outputs[0].data};
      const std::string text = ToText(step);
      REAXIS_ASSIGN_OR_RETURN(outputs, CheckedRun(SharedEngine(1), text, tensors));
      const absl::Status verdict = Check(outputs, Reference(ChainOf({step}), tensors));
      if (!verdict.ok()) return WithContext(Cat(text, " alone on ", tensors[0].spec), verdict);
    }
    for (std::size_t i = 0; i < statement.names.size(); ++i) {
      tensors.push_back({statement.names[i].text, outputs[i].spec, outputs[i].data});
    }
  }
  if (outputs.size() == 1) outputs[0].name = "result";
  return outputs;
}

Route RandomRoute(Random& random, const Case& drawn) {
  Route route{.sink = random.Pick(kAllAccesses)};
  for (const Tensor& input : drawn.inputs) {
    // The axes of permute(@p) have to be at hand.
    const bool holds_axes = std::ranges::any_of(AllSteps(drawn.chain), [&](const Step* step) {
      return step->name() == "permute" && step->Find<TensorName>("axes") == input.name;
    });
    route.inputs.push_back(
        {holds_axes ? random.Pick({Access::kMemory, Access::kRandom}) : random.Pick(kAllAccesses),
         random.OneIn(6), random.OneIn(6)});
  }
  return route;
}

// No limit, or one from a few elements' worth to more than the tensor needs.
Index RandomLimit(Random& random, Index elements) {
  if (random.OneIn(4)) return 0;
  const Index most = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(16 * elements)));
  return std::max<Index>(most >> 2 * random.Between(0, 5), 1);
}

void CheckRandomChains(Index cases, Index elements, Index most_steps) {
  const std::vector<std::string> targets = SupportedTargets();
  int failures = 0;
  for (Index number = 0; number < cases && failures < 5; ++number) {
    Random random(elements << 32 | number);
    const Case drawn = RandomCase(random, elements, most_steps);
    const std::string target = random.Pick(targets);
    UseTarget(target);
    const auto fail = [&](const std::string& how, const absl::Status& status) {
      ++failures;
      ADD_FAILURE() << Cat("case ", number, ": ", drawn, "\nwith ", target, how, "\n") << status;
    };
    const absl::StatusOr<std::vector<Tensor>> stepwise = RunStepByStep(drawn);
    if (!stepwise.ok()) {
      fail("", stepwise.status());
      continue;
    }
    std::vector<Expected> same_bits;
    for (const Tensor& output : *stepwise) same_bits.push_back(Expected::Bits(output));
    for (const int threads : {1, 2, 7}) {
      const Index limit = RandomLimit(random, elements);
      const Route route = limit == 0 && random.OneIn(2) ? Route{} : RandomRoute(random, drawn);
      const auto fused =
          CheckedRun(SharedEngine(threads, limit), ToText(drawn.chain), drawn.inputs, route);
      const absl::Status verdict = fused.ok() ? Check(*fused, same_bits) : fused.status();
      if (verdict.ok()) continue;
      fail(Cat(", ", threads, " threads, a limit of ", limit, ", ", route), verdict);
      break;
    }
  }
  UseTarget(targets[0]);
}

TEST(RandomChains, Tiny) { CheckRandomChains(Rounds(3000), 40, 8); }
TEST(RandomChains, Small) { CheckRandomChains(Rounds(1000), 2000, 6); }
TEST(RandomChains, Medium) { CheckRandomChains(Rounds(150), 90'000, 4); }

// Large enough to be shared among threads, and for a group to span blocks.
TEST(RandomChains, Large) { CheckRandomChains(Rounds(24), 1'000'000, 3); }

}  // namespace
}  // namespace reaxis::testing
