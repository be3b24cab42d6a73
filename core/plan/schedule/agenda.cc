#include "core/plan/schedule/agenda.h"

#include <algorithm>

namespace reaxis {

Agenda::Agenda(const PlanRequest& request, Plan& plan)
    : request(request),
      plan(plan),
      ledger(request, plan),
      pending_(std::exchange(plan.passes, {})) {
  plan.passes.reserve(pending_.size());
}

void Agenda::HoldTargets(const Pass& pass) {
  for (const StoreId target : pass.targets) ledger.Hold(target);
}

void Agenda::ReleaseTargets(const Pass& pass) {
  for (const StoreId target : pass.targets) ledger.Release(target);
}

std::vector<Index> Agenda::CountReaders() {
  std::vector<Index> readers(plan.stores.size());
  for (const Pass& pass : later()) {
    ForEachWindowOf(pass, [&](const Window& window) { ++readers[window.store]; });
  }
  ledger.AddReadersOnDemand(readers);
  return readers;
}

std::vector<Pass*> Agenda::RedirectToOutputs(Pass& pass, bool streaming) {
  std::vector<Pass*> copies;
  const std::vector<Index> readers = CountReaders();
  for (Pass& copy : later()) {
    if (copy.views.empty()) continue;
    const StorePlan& output = store(copy.targets[0]);
    if (output.role != StorePlan::Role::kOutput || output.chunks || !IsVerbatim(copy.views[0])) {
      continue;
    }
    if (output.access == Access::kSequential && (streaming || output.number > 0)) continue;
    const auto result = std::ranges::find(pass.targets, copy.views[0].pieces[0].leading().store);
    if (result == pass.targets.end()) continue;
    if (store(*result).size != output.size || readers[*result] > 1) continue;
    *result = copy.targets[0];
    copies.push_back(&copy);
  }
  return copies;
}

void Drop(std::span<Pass* const> passes) {
  for (Pass* pass : passes) pass->views.clear();
}

void Redirect(std::span<Pass> readers, StoreId from, StoreId to) {
  for (Pass& pass : readers) {
    ForEachWindowOf(pass, [&](Window& window) {
      if (window.store == from) window.store = to;
    });
  }
}

}  // namespace reaxis
