#include "core/plan/chunks/walks.h"

#include <algorithm>
#include <cstdlib>

namespace reaxis {
namespace {

std::vector<Cut> CutsOf(const Pass& pass) {
  std::vector<Cut> cuts;
  const Indices order = pass.box_order.empty() ? AllAxes(Rank(pass.box)) : pass.box_order;
  const Shape& part = pass.is<FoldPlan>() ? pass.fold().groups : pass.part;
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
      Course::Move move{static_cast<DimensionIndex>(moved - digits.begin()), *moved * step,
                        stride < 0};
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

}  // namespace

bool HasKnownOrder(const Pass& pass) {
  if (!pass.is<FoldPlan>()) {
    return pass.is<PlainCopy>() || pass.is<RowsPlan>() || pass.is<ScanPlan>();
  }
  return !pass.is_over_pairs() &&
         (!pass.fold().by || pass.fold().by->at_once == pass.fold().by->count);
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
  if (!pass.is<RowsPlan>()) {
    add_views(pass, CutsOf(pass));
    if (pass.is<PlainCopy>()) add_target(pass, 0, pass.extents(), CutsOf(pass));
    return walks;
  }
  for (const Stage& stage : pass.rows().stages) {
    add_views(stage.pass, CutsOf(pass, stage.read));
    for (std::size_t target = 0; target < stage.written.size(); ++target) {
      const GroupedShape& written = stage.written[target];
      add_target(stage.pass, target, written.extents, CutsOf(pass, written));
    }
  }
  return walks;
}

std::pair<MergedAxes, Course> CommonCourse(const ChunkPlan& chunks, std::span<const Walk> walks) {
  std::vector<ByteReach> reaches;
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

}  // namespace reaxis
