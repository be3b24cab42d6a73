#include "core/plan/plan.h"

#include <utility>

#include "core/base/status.h"
#include "core/plan/build_passes.h"
#include "core/plan/schedule.h"

namespace reaxis {

absl::StatusOr<Plan> PlanChain(ResolvedChain chain, const PlanRequest& request) {
  Plan plan;
  plan.input = request.inputs[0].spec;
  plan.outputs = std::move(chain.outputs);
  REAXIS_RETURN_IF_ERROR(BuildPasses(chain.graph, request, plan));
  REAXIS_RETURN_IF_ERROR(Schedule(request, plan));
  plan.steps = std::move(chain.steps);
  return plan;
}

}  // namespace reaxis
