#include "core/plan/schedule/schedule.h"

#include <utility>

#include "core/base/status.h"
#include "core/plan/gather_boxes.h"
#include "core/plan/resample_boxes.h"
#include "core/plan/rows.h"
#include "core/plan/schedule/commit.h"
#include "core/plan/schedule/copies.h"
#include "core/plan/schedule/groups.h"
#include "core/plan/schedule/makers.h"
#include "core/plan/schedule/streams.h"

namespace reaxis {
namespace {

void AddPass(Agenda& agenda, Pass pass) {
  StoreStreamIfDue(agenda, pass);
  if (TouchesChunks(agenda, pass)) {
    StoreUnorderedRegions(agenda, pass);
    if (pass.is_copy()) SplitAtGrids(agenda.plan, pass);
  }
  if (TryWhileStreaming(agenda, pass)) return;
  if (pass.fold) return AddFold(agenda, std::move(pass));
  if (pass.order) return AddOrder(agenda, std::move(pass));
  if (pass.scan) return AddScan(agenda, std::move(pass));
  if (pass.gather) return AddMaker(agenda, std::move(pass), ChooseGatherBox);
  if (pass.resample) return AddMaker(agenda, std::move(pass), ChooseResampleBox);
  if (pass.is_copy()) return AddCopy(agenda, std::move(pass));
  // What is left has no box to choose.
  agenda.HoldTargets(pass);
  Commit(agenda, std::move(pass));
}

absl::Status AddAllPasses(Agenda agenda) {
  StoreEarlyStreams(agenda);
  while (!agenda.later().empty()) {
    if (agenda.request.interrupt) REAXIS_RETURN_IF_ERROR(agenda.request.interrupt());
    HoistPreparation(agenda.plan, agenda.later());
    Pass pass = agenda.TakeNext();
    if (!pass.views.empty()) AddPass(agenda, std::move(pass));
    if (agenda.ledger.holds_any()) agenda.ledger.ReleaseUnread(agenda.CountReaders());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Schedule(const PlanRequest& request, Plan& plan) {
  plan.cost.plan_bytes = std::ssize(plan.stores) * Index{sizeof(StorePlan)};
  for (const StorePlan& store : plan.stores) plan.cost.plan_bytes += std::ssize(store.bytes);
  REAXIS_RETURN_IF_ERROR(AddAllPasses({request, plan}));
  for (const OutputSpec& output : plan.outputs) {
    plan.cost.output_bytes = SaturatingAdd(plan.cost.output_bytes, DataBytes(output.spec));
  }
  if (plan.cost.spill_bytes > request.limits.spill) {
    return absl::ResourceExhaustedError(
        Cat("within a memory limit of ", FormatBytes(request.limits.memory), " this job spills ",
            FormatBytes(plan.cost.spill_bytes), ", which is above the spill limit of ",
            FormatBytes(request.limits.spill), "; raise --spill-limit or --memory-limit"));
  }
  return absl::OkStatus();
}

}  // namespace reaxis
