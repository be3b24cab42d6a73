// Chooses the bundles that let a pass decode or encode each chunk once.
#pragma once

#include <map>
#include <optional>

#include "core/plan/chunks/walks.h"

namespace reaxis {

// The bytes of a bundle that keeps so many threads busy.
Index WantedBundle(const ChunkPlan& chunks, int threads);

// The chunked stores that the pass reads, each once.
std::vector<StoreId> DecodedBy(const Plan& plan, const Pass& pass);

bool WritesChunks(const Plan& plan, const Pass& pass);

struct PassBundles {
  std::map<StoreId, Bundling> stores;
  Index memory = 0;
};

// For a pass whose box has been chosen. Gives nothing if its bundles would not fit in `room`.
std::optional<PassBundles> ChooseBundles(const Plan& plan, const Pass& pass, Ends ends, Index room,
                                         int threads);

}  // namespace reaxis
