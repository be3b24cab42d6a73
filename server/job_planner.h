// Turns a job's request into a plan that the server's limits allow, and says what it must reserve.
#pragma once

#include <functional>
#include <mutex>

#include "absl/status/status.h"
#include "core/exec/plan_cache.h"
#include "server/config.h"
#include "server/job.h"
#include "server/limits/admission.h"
#include "server/limits/budget.h"

namespace reaxis::server {

// Safe across threads.
class JobPlanner {
 public:
  // Asked now and then. An error ends the planning.
  using Interrupt = std::function<absl::Status()>;

  JobPlanner(const Config& config, const Budget& budget, const Admission& admission)
      : config_(config), budget_(budget), admission_(admission) {}

  // Sets the job's plan and demand, and counts the request and the plan in the job's slot.
  absl::Status MakePlan(Job& job, const Interrupt& interrupt);

  // Plans the job for the memory that one call may have now, which a reload can lower.
  absl::Status FitPlan(Job& job, const Interrupt& interrupt);

 private:
  absl::Status CheckLimits(const Job& job) const;

  const Config& config_;
  const Budget& budget_;
  const Admission& admission_;
  PlanCache plans_{Index{2} << 20};
  std::timed_mutex long_program_;  // Held while one is planned.
};

}  // namespace reaxis::server
