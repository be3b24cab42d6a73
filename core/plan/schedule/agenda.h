// What the parts of the scheduler share: the passes still to come, and the ledger of those before.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "core/plan/boxes/boxes.h"
#include "core/plan/schedule/chunk_boxes.h"
#include "core/plan/schedule/ledger.h"

namespace reaxis {

// A function that adds a pass chooses its box, and may add others before it or drop later ones.
class Agenda {
 public:
  // Takes the plan's passes, which are then added to it again one by one.
  Agenda(const PlanRequest& request, Plan& plan);

  // The passes still to come. One without views has been dropped.
  std::span<Pass> later() { return std::span(pending_).subspan(next_); }
  Pass TakeNext() { return std::move(pending_[next_++]); }

  StorePlan& store(StoreId id) { return plan.stores[id]; }
  BoxChooser chooser() const { return {plan, ledger.FreeMemory(), request.state_bytes}; }
  ChunkBoxChooser chunk_chooser() const { return {plan, ledger, request.state_bytes}; }

  void HoldTargets(const Pass& pass);
  void ReleaseTargets(const Pass& pass);

  // How many windows of the passes still to come read each store.
  std::vector<Index> CountReaders();

  // Makes a pass write the outputs that are only copies of its results, and returns those copies.
  // A stream takes its outputs one after the other, and none while an upload is under way.
  std::vector<Pass*> RedirectToOutputs(Pass& pass, bool streaming);

  const PlanRequest& request;
  Plan& plan;
  Ledger ledger;
  StoreId stream = -1;  // The input that may be used as it arrives.
  // Each tile of the spill is a piece of a view. This is what they may still add to the size of the
  // plan, which also bounds the time to make it.
  Index tile_bytes_left = 2 * kLargestPlan;

 private:
  std::vector<Pass> pending_;
  std::size_t next_ = 0;
};

// Takes passes that are still to come off the agenda.
void Drop(std::span<Pass* const> passes);

// Makes the passes read one store in place of another that has the same bytes.
void Redirect(std::span<Pass> readers, StoreId from, StoreId to);

}  // namespace reaxis
