// How the values of a graph are used: whether at all, and whether by several passes.
#pragma once

#include <vector>

#include "core/ops/graph.h"

namespace reaxis {

struct Uses {
  // By the outputs, and by the nodes that lead to one.
  Index count = 0;
  // How many times the value's elements would be computed, if each pass computed what it needs.
  // It is 0 unless the ways to those passes part at this very value.
  double computations = 0;
};

// For each value.
std::vector<Uses> FindUses(const Graph& graph);

// Where argmin or argmax is only cast, has the fold do that, so that no int64 is stored.
void CastPositionsInFolds(Graph& graph);

}  // namespace reaxis
