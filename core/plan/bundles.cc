// A pass is a nest of loops, each of which cuts an axis. While a loop cuts only between chunks, a
// bundle need hold no more than one of its steps. The first loop that cuts through chunks may still
// slide from one bundle to the next, but all the loops within it must stay inside those two.
#include "core/plan/bundles.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "core/tensor/buffer.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// Threads wait for each other at the end of a bundle, which in one of this size costs little.
constexpr Index kWantedBundleBytes = Index{16} << 20;

struct Cut {
  DimensionIndex axis;
  Index step;
};

// How a pass goes through one window, with its loops from the outermost.
struct Walk {
  Reach ReachOf(const Shape& extents) const {
    return {window.offset, window.strides, extents, ElementSize(window.dtype)};
  }

  Window window;
  Box region;
  std::vector<Cut> cuts;
};

std::vector<Cut> CutsOf(const Pass& pass) {
  std::vector<Cut> cuts;
  const Indices order = pass.box_order.empty() ? AllAxes(Rank(pass.box)) : pass.box_order;
  const Shape& part = pass.fold ? pass.fold->groups : pass.part;
  Shape outer = pass.extents();
  for (const Shape* inner : {&part, &pass.box}) {
    if (inner->empty()) continue;
    for (const DimensionIndex axis : order) {
      if ((*inner)[axis] < outer[axis]) cuts.push_back({axis, (*inner)[axis]});
    }
    outer = *inner;
  }
  return cuts;
}

// The cuts of a rows pass, on the axes of one of its stages.
std::vector<Cut> CutsOf(const Pass& pass, const GroupedShape& shape) {
  std::vector<Cut> cuts;
  const Indices places = DenseStrides(pass.extents(), 1);
  for (const Cut& cut : CutsOf(pass)) {
    for (DimensionIndex axis = 0; axis < Rank(shape.extents); ++axis) {
      const Index place = shape.places[axis];
      if (place > places[cut.axis] || place * shape.extents[axis] <= places[cut.axis]) continue;
      cuts.push_back({axis, cut.step * places[cut.axis] / place});
    }
  }
  return cuts;
}

std::map<StoreId, std::vector<Walk>> FindWalks(const Plan& plan, const Pass& pass, Ends ends) {
  std::map<StoreId, std::vector<Walk>> walks;
  if (!HasKnownOrder(pass)) return walks;
  const auto add_views = [&](const Pass& reader, const std::vector<Cut>& cuts) {
    for (const View& view : reader.views) {
      for (const Piece& piece : view.pieces) {
        for (const Window& window : piece.windows) {
          if (ends == Ends::kTargets || !plan.stores[window.store].chunks) continue;
          walks[window.store].push_back({window, piece.region, cuts});
        }
      }
    }
  };
  const auto add_target = [&](const Pass& writer, std::size_t target, const Shape& extents,
                              const std::vector<Cut>& cuts) {
    const StoreId id = writer.targets[target];
    if (!plan.stores[id].chunks) return;
    const DType dtype = writer.target_dtype(target);
    walks[id].push_back(
        {{id, dtype, 0, DenseStrides(extents, ElementSize(dtype))}, Box::Whole(extents), cuts});
  };
  if (!pass.rows) {
    add_views(pass, CutsOf(pass));
    if (pass.is_copy()) add_target(pass, 0, pass.extents(), CutsOf(pass));
    return walks;
  }
  for (const Stage& stage : pass.rows->stages) {
    add_views(stage.pass, CutsOf(pass, stage.read));
    for (std::size_t target = 0; target < stage.written.size(); ++target) {
      const GroupedShape& written = stage.written[target];
      add_target(stage.pass, target, written.extents, CutsOf(pass, written));
    }
  }
  return walks;
}

// A loop, as it moves along one of the merged axes.
struct Move {
  bool operator==(const Move&) const = default;

  DimensionIndex axis;
  Index step;
  bool descends;
  bool is_aligned;  // Whether no step reaches across a multiple of `step`.
};

// A walk on the merged axes. Walks with the same course need the same bundles at the same time.
struct Course {
  bool operator==(const Course&) const = default;

  Indices origin;
  Shape box;                // The hull of one box.
  std::vector<Move> moves;  // The outermost loops, for as long as they never come back.
  bool has_more_loops = false;
  bool fills_box = false;  // Whether a box is all of its hull.
};

Course CourseOf(const Shape& extents, const Walk& walk) {
  const auto reach_of = [&](const Shape& box) { return Hull(extents, walk.ReachOf(box)).extents; };
  Course course{Hull(extents, walk.ReachOf(walk.region.extents)).origin};
  Shape box = walk.region.extents;
  Indices outer_steps(extents.size(), 0);
  Indices outer_cuts(box.size(), 0);
  for (const auto [axis, step] : walk.cuts) {
    const bool is_even = std::exchange(outer_cuts[axis], step) % step == 0;
    const Index first = walk.region.origin[axis];
    const Index last = first + walk.region.extents[axis] - 1;
    if (box[axis] == 1 || (is_even && first / step == last / step)) continue;
    const Index stride = walk.window.strides[axis];
    const Indices digits = Coordinates(extents, std::abs(stride));
    const auto moved = std::ranges::find_if(digits, [](Index each) { return each != 0; });
    const Index extent = std::min(std::exchange(box[axis], 1), step);
    if (std::ranges::count(digits, 0) + 1 != std::ssize(digits)) course.has_more_loops = true;
    if (!course.has_more_loops) {
      Move move{static_cast<DimensionIndex>(moved - digits.begin()), *moved * step, stride < 0};
      const Index reach = reach_of(box)[move.axis] + *moved * (step - 1);
      const Index base = course.origin[move.axis] + *moved * (move.descends ? last + 1 : -first);
      move.is_aligned = is_even &&
                        (base % move.step + move.step) % move.step + reach <= move.step &&
                        std::exchange(outer_steps[move.axis], move.step) % move.step == 0;
      course.has_more_loops = reach > move.step;
      if (!course.has_more_loops) course.moves.push_back(move);
    }
    box[axis] = extent;
  }
  course.box = reach_of(box);
  course.fills_box = DataBytes({walk.window.dtype, box}) == ElementCount(course.box);
  return course;
}

// Cuts the store into bundles of about `wanted` bytes, or the least above that which will do.
Bundling Bundle(const MergedAxes& axes, const Course& course, bool writes, Index wanted) {
  Bundling bundling{axes, axes.extents};
  Shape& bundle = bundling.bundle;
  for (const Move& move : course.moves) {
    Index& extent = bundle[move.axis];
    const Index quantum = axes.quanta[move.axis];
    const Index room = wanted / (ElementCount(bundle) / extent);
    if (room >= extent) break;
    if (move.is_aligned && move.step % quantum == 0 && room < move.step) {
      extent = std::min(extent, move.step);
      continue;
    }
    const Index least = RoundUp(move.step, quantum);
    const Index common = SaturatingMultiply(move.step / std::gcd(move.step, quantum), quantum);
    const Index unit = move.is_aligned && common <= room ? common : quantum;
    Index size = std::max(least, room / unit * unit);
    // The cuts of an outer loop on this axis must stay between bundles.
    const bool was_cut = extent < axes.extents[move.axis];
    if (was_cut && extent % size != 0) size = least;
    if (size >= extent || (was_cut && extent % size != 0)) break;
    const bool straddles = !move.is_aligned || size % move.step != 0;
    if (straddles && writes && !course.fills_box) break;
    extent = size;
    if (!straddles) break;
    if (!writes) bundling.memory = BufferFootprint(ElementCount(course.box));
    if (move.descends || course.has_more_loops || &move != &course.moves.back()) {
      bundling.paired_axis = move.axis;
    }
    break;
  }
  const Index held = bundling.paired_axis < 0 ? 1 : 2;
  bundling.memory = SaturatingAdd(bundling.memory,
                                  SaturatingMultiply(held, BufferFootprint(ElementCount(bundle))));
  return bundling;
}

// Walks that go different ways are served by one bundle of everything.
std::pair<MergedAxes, Course> CommonCourse(const ChunkPlan& chunks, std::span<const Walk> walks) {
  std::vector<Reach> reaches;
  for (const Walk& walk : walks) reaches.push_back(walk.ReachOf(walk.region.extents));
  MergedAxes axes = MergeChunkAxes(chunks, reaches);
  Course course = CourseOf(axes.extents, walks[0]);
  const auto at_start = [](const Walk& walk) {
    return std::ranges::count(walk.region.origin, 0) == std::ssize(walk.region.origin);
  };
  for (const Walk& walk : walks.subspan(1)) {
    // Two pieces of a view, which start at different places, are read at different times.
    const bool is_in_step =
        walk.region.origin == walks[0].region.origin || (at_start(walk) && at_start(walks[0]));
    if (!is_in_step || CourseOf(axes.extents, walk) != course) return {std::move(axes), Course()};
  }
  return {std::move(axes), std::move(course)};
}

}  // namespace

Index WantedBundle(const ChunkPlan& chunks, int threads) {
  const Index bytes = DataBytes({chunks.layout.spec.dtype, chunks.period});
  const Index count = RoundUp(std::max<Index>(kWantedBundleBytes / bytes, 2 * threads), threads);
  return SaturatingMultiply(bytes, count);
}

bool HasKnownOrder(const Pass& pass) {
  if (!pass.fold) return pass.is_copy() || pass.rows || pass.scan;
  return !pass.pairs && (!pass.fold->by || pass.fold->by->at_once == pass.fold->by->count);
}

std::vector<StoreId> DecodedBy(const Plan& plan, const Pass& pass) {
  std::vector<StoreId> stores;
  ForEachWindowOf(pass, [&](const Window& window) {
    if (plan.stores[window.store].chunks) stores.push_back(window.store);
  });
  std::ranges::sort(stores);
  stores.erase(std::ranges::unique(stores).begin(), stores.end());
  return stores;
}

bool WritesChunks(const Plan& plan, const Pass& pass) {
  return std::ranges::any_of(pass.targets,
                             [&](StoreId id) { return plan.stores[id].chunks != nullptr; });
}

std::optional<PassBundles> ChooseBundles(const Plan& plan, const Pass& pass, Ends ends, Index room,
                                         int threads) {
  std::map<StoreId, std::pair<MergedAxes, Course>> courses;
  for (const auto& [id, walks] : FindWalks(plan, pass, ends)) {
    courses.emplace(id, CommonCourse(*plan.stores[id].chunks, walks));
  }
  // Bundles shrink first, and after that fewer threads work on them.
  constexpr int kHalvings = 24;
  for (int shrinking = 0; threads > 0; shrinking < kHalvings ? ++shrinking : --threads) {
    PassBundles bundles;
    Index thread_memory = 0;  // Only one store is decoded or encoded at a time.
    for (const auto& [id, course] : courses) {
      const ChunkPlan& chunks = *plan.stores[id].chunks;
      const Index wanted = shrinking < kHalvings ? WantedBundle(chunks, threads) >> shrinking : 0;
      const bool writes = plan.stores[id].role == StorePlan::Role::kOutput;
      Bundling& each = bundles.stores[id] = Bundle(course.first, course.second, writes, wanted);
      Index count = 1;
      for (DimensionIndex axis = 0; axis < Rank(each.bundle); ++axis) {
        count *=
            std::min(each.axes.chunks[axis], CeilDiv(each.bundle[axis], each.axes.quanta[axis]) *
                                                 each.axes.chunks_in_quantum[axis]);
      }
      each.threads = std::min<Index>(threads, count);
      bundles.memory = SaturatingAdd(bundles.memory, each.memory);
      thread_memory =
          std::max(thread_memory, SaturatingMultiply(chunks.ThreadMemory(), each.threads));
    }
    bundles.memory = SaturatingAdd(bundles.memory, thread_memory);
    if (bundles.memory <= room) return bundles;
  }
  return std::nullopt;
}

}  // namespace reaxis
