#include "core/plan/schedule/schedule.h"

#include <utility>

#include "core/base/overloaded.h"
#include "core/base/status.h"
#include "core/plan/boxes/gather.h"
#include "core/plan/boxes/resample.h"
#include "core/plan/schedule/commit.h"
#include "core/plan/schedule/copies.h"
#include "core/plan/schedule/groups.h"
#include "core/plan/schedule/makers.h"
#include "core/plan/schedule/rows.h"
#include "core/plan/schedule/streams.h"

namespace reaxis {
namespace {

void AddPass(Agenda& agenda, Pass pass) {
  StoreStreamIfDue(agenda, pass);
  if (TouchesChunks(agenda, pass)) {
    StoreUnorderedRegions(agenda, pass);
    if (pass.is<PlainCopy>()) SplitAtGrids(agenda.plan, pass);
  }
  if (TryWhileStreaming(agenda, pass)) return;
  const Overloaded add = {
      [&](const PlainCopy&) { AddCopy(agenda, std::move(pass)); },
      [&](const FoldPlan&) { AddFold(agenda, std::move(pass)); },
      [&](const GatherPlan&) { AddMaker(agenda, std::move(pass), ChooseGatherBox); },
      [&](const OrderPlan&) { AddOrder(agenda, std::move(pass)); },
      [&](const ResamplePlan&) { AddMaker(agenda, std::move(pass), ChooseResampleBox); },
      [&](const RowsPlan&) { REAXIS_CHECK(false); },  // Only the scheduler makes these.
      [&](const ScanPlan&) { AddScan(agenda, std::move(pass)); },
      [&](const Suppress&) {
        agenda.HoldTargets(pass);
        Commit(agenda, std::move(pass));
      },
  };
  std::visit(add, pass.kind);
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
