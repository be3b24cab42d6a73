#include "tests/core/exec/engine_checks.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/kernels/targets.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"
#include "tests/support/checked_run.h"
#include "tests/support/reference.h"

namespace reaxis::testing {
namespace {

template <typename T>
T Must(absl::StatusOr<T> result, std::string_view chain) {
  if (!result.ok()) CheckFailed(Cat(chain, ": ", result.status().message()).c_str(), __FILE__, 0);
  return *std::move(result);
}

class GeneratedStore final : public Store {
 public:
  GeneratedStore(Index size, std::function<void(Index, std::span<std::byte>)> fill)
      : size_(size), fill_(std::move(fill)) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    fill_(offset, into);
    return absl::OkStatus();
  }

 private:
  Index size_;
  std::function<void(Index, std::span<std::byte>)> fill_;
};

std::string FaultOnThisTarget(std::string_view chain, const std::vector<Tensor>& inputs,
                              std::span<const Expected> expected) {
  const absl::StatusOr<std::vector<Tensor>> outputs = CheckedRun(SharedEngine(), chain, inputs);
  if (!outputs.ok()) return outputs.status().ToString();
  if (outputs->size() != expected.size()) return Cat("there are ", outputs->size(), " outputs");
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const std::string mismatch = Mismatch((*outputs)[i], expected[i]);
    if (!mismatch.empty()) return Cat((*outputs)[i].name, ": ", mismatch);
  }
  return "";
}

}  // namespace

Engine& SharedEngine(int threads, Index memory_limit) {
  static std::map<std::pair<int, Index>, Engine> engines;
  const EngineOptions options{.threads = threads, .memory_limit = memory_limit};
  return engines.try_emplace({threads, memory_limit}, options).first->second;
}

Tensor Apply(std::string_view chain, const std::vector<Tensor>& inputs) {
  return Must(CheckedRun(SharedEngine(), chain, inputs), chain)[0];
}

Description Explain(std::string_view chain, const std::vector<Tensor>& inputs) {
  std::vector<Input> lent;
  lent.reserve(inputs.size());
  for (const Tensor& each : inputs) {
    lent.push_back(Input::FromBytes(each.spec, each.data.bytes, each.name));
  }
  return Must(SharedEngine().Describe(chain, lent, Access::kMemory), chain);
}

std::string Refusal(std::string_view chain, const std::vector<Tensor>& inputs) {
  const absl::Status status = CheckedRun(SharedEngine(), chain, inputs).status();
  return absl::IsInvalidArgument(status) ? std::string(status.message()) : "";
}

std::string Fault(std::string_view chain, const std::vector<Tensor>& inputs,
                  std::span<const Expected> expected) {
  static const std::vector<std::string> targets = SupportedTargets();
  std::string fault;
  for (const std::string& target : targets) {
    UseTarget(target);
    fault = FaultOnThisTarget(chain, inputs, expected);
    if (fault.empty()) continue;
    fault += Cat("; from ", chain, " with ", target, " on");
    for (const Tensor& input : inputs) fault += Cat(" ", input.spec);
    break;
  }
  UseTarget(targets[0]);
  return fault;
}

std::string Fault(std::string_view chain, const std::vector<Tensor>& inputs, const TensorSpec& spec,
                  const std::vector<Real>& values) {
  const Expected expected = Expected::Values(MakeTensor(spec.dtype, spec.shape, values));
  return Fault(chain, inputs, {&expected, 1});
}

std::string Fault(std::string_view chain, const std::vector<Tensor>& inputs) {
  return Fault(chain, inputs, Reference(Must(ParseChain(chain), chain), inputs));
}

Input GeneratedInput(const TensorSpec& spec,
                     std::function<void(Index, std::span<std::byte>)> fill) {
  return {"", spec, std::make_shared<GeneratedStore>(DataBytes(spec), std::move(fill))};
}

Index Rounds(Index usual) {
  const char* effort = std::getenv("REAXIS_TEST_EFFORT");
  const double factor = effort != nullptr                            ? std::strtod(effort, nullptr)
                        : std::getenv("REAXIS_SANITIZED") != nullptr ? 0.25
                                                                     : 1;
  return std::max<Index>(std::llround(factor * static_cast<double>(usual)), 1);
}

std::vector<DType> RealDTypes() {
  std::vector<DType> dtypes(AllDTypes().begin(), AllDTypes().end());
  std::erase_if(dtypes, IsComplex);
  return dtypes;
}

}  // namespace reaxis::testing
