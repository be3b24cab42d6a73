#include "core/plan/schedule/ledger.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/plan/boxes/footprint.h"
#include "core/plan/chunks/regions.h"
#include "core/plan/cost.h"
#include "core/tensor/buffer.h"

namespace reaxis {

Ledger::Ledger(const PlanRequest& request, Plan& plan)
    : request_(request), plan_(plan), chunk_reserve_(ChunkReserve(plan, request.limits)) {}

std::optional<PassBundles> Ledger::Bundles(const Pass& pass, Ends ends) const {
  if (!has_chunks()) return PassBundles();
  const Index left =
      std::max<Index>(FreeMemory(), 0) - PassMemory(plan_, pass, request_.state_bytes);
  return ChooseBundles(plan_, pass, ends, std::max<Index>(left, 0) + chunk_reserve_,
                       request_.limits.threads);
}

Index Ledger::RoomForBoxes() const {
  constexpr Index kEnough = Index{32} << 20;
  return std::min((request_.limits.memory - chunk_reserve_) / 2, kEnough);
}

bool Ledger::FitsInMemory(Index size) const {
  return BufferFootprint(size) <= FreeMemory() - RoomForBoxes();
}

bool Ledger::MaySpill(Index size) const {
  return SaturatingAdd(Held(Access::kRandom), size) <= request_.limits.spill;
}

void Ledger::Hold(StoreId id) {
  StorePlan& store = plan_.stores[id];
  if (store.role != StorePlan::Role::kTemporary) return;
  store.access = FitsInMemory(store.size) ? Access::kMemory : Access::kRandom;
  held_.push_back(id);
}

void Ledger::AddReadersOnDemand(std::span<Index> readers) const {
  for (const auto& [id, maker] : on_demand_) {
    ForEachWindowOf(plan_.passes[maker],
                    [&, more = readers[id]](const Window& each) { readers[each.store] += more; });
  }
}

void Ledger::ReleaseUnread(std::span<const Index> readers) {
  std::erase_if(on_demand_, [&](const auto& each) { return readers[each.first] == 0; });
  std::erase_if(held_, [&](StoreId id) { return readers[id] == 0; });
}

void Ledger::Commit(Pass pass) {
  Cost& cost = plan_.cost;
  const int number = static_cast<int>(plan_.passes.size());
  std::optional<PassBundles> bundles = Bundles(pass, Ends::kAll);
  REAXIS_CHECK(bundles.has_value());
  for (auto& [id, bundling] : bundles->stores) {
    plan_.stores[id].chunks->passes[number] = std::move(bundling);
  }
  const Index memory =
      SaturatingAdd(PassMemory(plan_, pass, request_.state_bytes), bundles->memory);
  cost.memory_bytes = std::max(cost.memory_bytes, SaturatingAdd(HeldMemory(), memory));
  cost.spill_bytes = std::max(cost.spill_bytes, Held(Access::kRandom));
  cost.plan_bytes += DescriptionBytes(pass);
  if (RunsKernels(pass)) {
    if (IsSweep(pass)) ++cost.passes;
    cost.work = SaturatingAdd(cost.work, WorkOf(pass));
    cost.bytes_moved = SaturatingAdd(cost.bytes_moved, BytesMovedBy(plan_, pass));
  }
  for (const StoreId target : pass.targets) plan_.stores[target].last_pass = number;
  ForEachWindowOf(pass,
                  [&](const Window& window) { plan_.stores[window.store].last_pass = number; });
  for (const auto& [id, maker] : on_demand_) {
    if (plan_.stores[id].last_pass != number) continue;
    ForEachWindowOf(plan_.passes[maker],
                    [&](const Window& window) { plan_.stores[window.store].last_pass = number; });
  }
  plan_.passes.push_back(std::move(pass));
}

void Ledger::CommitOnDemand(Pass pass) {
  const StoreId result = pass.targets[0];
  Commit(std::move(pass));
  on_demand_[result] = plan_.passes.size() - 1;
}

Index Ledger::HeldMemory() const {
  Index bytes = Held(Access::kMemory);
  for (const auto& [id, maker] : on_demand_) {
    bytes += PassMemory(plan_, plan_.passes[maker], request_.state_bytes);
  }
  return bytes;
}

Index Ledger::Held(Access access) const {
  Index bytes = 0;
  for (const StoreId id : held_) {
    const StorePlan& held = plan_.stores[id];
    if (held.access != access) continue;
    bytes =
        SaturatingAdd(bytes, access == Access::kMemory ? BufferFootprint(held.size) : held.size);
  }
  return bytes;
}

}  // namespace reaxis
