// Keeps plans for callers who repeat a small job, which takes longer to plan than to run.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/status/statusor.h"
#include "core/ops/step.h"
#include "core/plan/plan.h"

namespace reaxis {

// When it is full it starts again empty, which costs the few plans in use one miss each. Safe
// across threads.
class PlanCache {
 public:
  explicit PlanCache(Index capacity_bytes) : capacity_(capacity_bytes) {}

  // As Executor::MakePlan. `text` is what the chain was parsed from. A plan is not kept if that is
  // empty, or if an input is in chunks.
  absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(
      std::string_view text, const Chain& chain, std::span<const Input> inputs, Access sink,
      const Limits& limits, const std::function<absl::Status()>& interrupt = {});

 private:
  std::shared_ptr<const Plan> Find(const std::string& key) const;
  void Add(std::string key, std::shared_ptr<const Plan> plan, Index bytes);

  const Index capacity_;
  mutable std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Plan>> plans_;
  Index bytes_ = 0;
};

}  // namespace reaxis
