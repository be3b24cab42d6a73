// The order in which a pass goes through the chunked stores that it reads and writes.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "core/plan/chunks/chunk_plan.h"
#include "core/plan/plan.h"

namespace reaxis {

// Whether the pass reads its windows box by box, in an order that the plan knows. Any other reads
// a chunked input from a stored copy.
bool HasKnownOrder(const Pass& pass);

// A loop of a pass, over one of its axes.
struct Cut {
  DimensionIndex axis;
  Index step;
};

// How a pass goes through one window, with its loops from the outermost.
struct Walk {
  ByteReach ReachOf(const Shape& extents) const {
    return {window.offset, window.strides, extents, ElementSize(window.dtype)};
  }

  Window window;
  Box region;
  std::vector<Cut> cuts;
};

// A walk on the merged axes. Walks with the same course need the same bundles at the same time.
struct Course {
  // A loop, as it moves along one of the merged axes.
  struct Move {
    bool operator==(const Move&) const = default;

    DimensionIndex axis;
    Index step;
    bool descends;
    bool is_aligned;  // Whether no step reaches across a multiple of `step`.
  };

  bool operator==(const Course&) const = default;

  Indices origin;
  Shape box;                // The hull of one box.
  std::vector<Move> moves;  // The outermost loops, for as long as they never come back.
  bool has_more_loops = false;
  bool fills_box = false;  // Whether a box is all of its hull.
};

enum class Ends { kAll, kTargets };

// For a pass whose box has been chosen. It has none unless its order is known.
std::map<StoreId, std::vector<Walk>> FindWalks(const Plan& plan, const Pass& pass, Ends ends);

// Walks that go different ways have a course without moves, which one bundle of everything serves.
std::pair<MergedAxes, Course> CommonCourse(const ChunkPlan& chunks, std::span<const Walk> walks);

}  // namespace reaxis
