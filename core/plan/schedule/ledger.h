// Keeps count of the temporaries that exist as passes are added to a plan, and of what they cost.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/plan/chunks/bundles.h"
#include "core/plan/plan.h"

namespace reaxis {

class Ledger {
 public:
  Ledger(const PlanRequest& request, Plan& plan);

  // What the temporaries leave of the memory limit now, and what they always leave.
  Index FreeMemory() const { return request_.limits.memory - chunk_reserve_ - HeldMemory(); }
  Index RoomForBoxes() const;

  bool has_chunks() const { return chunk_reserve_ > 0; }
  // The bundles of a pass whose box has been chosen, if they fit in what that leaves.
  std::optional<PassBundles> Bundles(const Pass& pass, Ends ends) const;

  // For one more temporary.
  bool FitsInMemory(Index size) const;
  bool MaySpill(Index size) const;

  // Puts a temporary in memory if it fits, and otherwise in the spill. Ignores any other store.
  void Hold(StoreId id);
  // For one whose place has been chosen.
  void HoldAsItIs(StoreId id) { held_.push_back(id); }
  void Release(StoreId id) { std::erase(held_, id); }

  // `readers` has, for each store, how many windows will still read it. Whatever reads a store on
  // demand also reads what that store is made from.
  void AddReadersOnDemand(std::span<Index> readers) const;
  void ReleaseUnread(std::span<const Index> readers);
  bool holds_any() const { return !held_.empty() || !on_demand_.empty(); }

  // Appends a pass whose box has been chosen, and whose bundles fit, and adds its cost.
  void Commit(Pass pass);
  // The same for one that runs whenever its target is read.
  void CommitOnDemand(Pass pass);

 private:
  Index HeldMemory() const;
  Index Held(Access access) const;

  const PlanRequest& request_;
  Plan& plan_;
  const Index chunk_reserve_;
  std::vector<StoreId> held_;
  // The stores on demand, each with the place of its pass in the plan. One may be made from an
  // earlier one, so the latest comes first.
  std::map<StoreId, std::size_t, std::greater<>> on_demand_;
};

}  // namespace reaxis
