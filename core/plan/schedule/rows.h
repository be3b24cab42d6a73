// Joins a fold or a sort, and the passes that use its results group by group, into one pass over
// rows.
//
// normalize is a fold for the norms and a copy that divides by them; softmax is two folds and two
// copies. Run one after the other, each reads the whole tensor from memory. As stages of a rows
// pass they run on one tile at a time, which is read once. The stages are the very passes that
// would run otherwise, so the bits are the same either way.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/plan/plan.h"

namespace reaxis {

struct RowsCandidate {
  Pass pass;
  std::vector<std::size_t> members;  // Where its stages stand among the passes that were given.
  std::vector<StoreId> scratch;      // The temporaries that only its stages use.
};

// If the first of the passes might start a rows pass, moves ahead of it a small copy that needs
// none of them, such as the cast of a layer norm's weights. A stage could not wait for that copy.
void HoistPreparation(const Plan& plan, std::span<Pass> passes);

// Looks for stages that start with `first` and go on among `later`. Finds none where a tile of
// whole groups is too large for the cache. `choose_box` is offered the longest list of stages
// first, and shorter ones for as long as it fails.
std::optional<RowsCandidate> FindRows(const Plan& plan, const Pass& first,
                                      std::span<const Pass> later,
                                      absl::FunctionRef<bool(Pass&)> choose_box);

// Makes the candidate's temporaries scratch, laid out for one tile.
void AdoptScratch(Plan& plan, RowsCandidate& candidate);

}  // namespace reaxis
