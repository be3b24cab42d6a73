#include "tests/core/exec/routes.h"

#include <memory>

#include "core/base/status.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"

namespace reaxis::testing {
namespace {

class UnreadFile final : public Store {
 public:
  explicit UnreadFile(Index size) : size_(size) {}

  Access access() const override { return Access::kRandom; }
  Index size() const override { return size_; }
  absl::Status Read(Index, std::span<std::byte>) override { return absl::InternalError("read"); }

 private:
  Index size_;
};

}  // namespace

std::string FaultOnAnyRoute(std::string_view chain, const std::vector<Tensor>& inputs) {
  if (std::string fault = Fault(chain, inputs); !fault.empty()) return fault;
  const Expected expected = Expected::Bits(Apply(chain, inputs));
  for (const Index limit : {Index{0}, Index{128} << 10, Index{8} << 10}) {
    for (const Access source : kAllAccesses) {
      for (const Access sink : kAllAccesses) {
        const bool is_foreign = sink == Access::kRandom;
        const Route route{std::vector(inputs.size(), Storage{source, is_foreign, is_foreign}),
                          sink};
        const auto outputs =
            CheckedRun(SharedEngine(is_foreign ? 1 : 3, limit), chain, inputs, route);
        const std::string fault =
            outputs.ok() ? Mismatch((*outputs)[0], expected) : outputs.status().ToString();
        if (!fault.empty()) return Cat(fault, "; ", chain, " ", route, " within ", limit);
      }
    }
  }
  return "";
}

Description DescribeOnFiles(std::string_view chain, const std::vector<InputSpec>& inputs,
                            Index memory_limit) {
  std::vector<Input> files;
  files.reserve(inputs.size());
  for (const InputSpec& input : inputs) {
    files.push_back(
        {Cat(input.name), input.spec, std::make_shared<UnreadFile>(DataBytes(input.spec))});
  }
  return SharedEngine(2, memory_limit).Describe(chain, files, Access::kRandom).value();
}

}  // namespace reaxis::testing
