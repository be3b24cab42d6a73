#include "core/plan/plan.h"

#include <utility>

#include "core/base/status.h"
#include "core/plan/chunks/regions.h"
#include "core/plan/images.h"
#include "core/plan/passes/build_passes.h"
#include "core/plan/passes/uses.h"
#include "core/plan/schedule/schedule.h"

namespace reaxis {

absl::StatusOr<Plan> PlanChain(ResolvedChain chain, const PlanRequest& request) {
  REAXIS_ASSIGN_OR_RETURN(const Index decoder, MemoryForDecoding(request));
  PlanRequest rest = request;
  rest.limits.memory -= decoder;
  Plan plan;
  plan.input = request.inputs[0].spec;
  plan.outputs = std::move(chain.outputs);
  CastPositionsInFolds(chain.graph);
  REAXIS_RETURN_IF_ERROR(BuildPasses(chain.graph, rest, plan));
  REAXIS_RETURN_IF_ERROR(FindChunkRegions(rest, plan));
  REAXIS_RETURN_IF_ERROR(Schedule(rest, plan));
  plan.cost.memory_bytes = SaturatingAdd(plan.cost.memory_bytes, decoder);
  plan.cost.work = SaturatingAdd(plan.cost.work, WorkOfDecoding(request.inputs));
  plan.steps = std::move(chain.steps);
  return plan;
}

}  // namespace reaxis
