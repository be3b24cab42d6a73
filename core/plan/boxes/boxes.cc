#include "core/plan/boxes/boxes.h"

#include <algorithm>

#include "core/plan/boxes/footprint.h"
#include "core/plan/boxes/labels.h"
#include "core/plan/boxes/pairs.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

constexpr Index kKiB = 1024;
constexpr Index kMiB = 1024 * kKiB;

// A stream's window is held for as long as the sender takes.
constexpr Index kLargestWindow = 64 * kMiB;

// A run in memory that makes the cost of starting one, a cache miss, negligible.
constexpr Index kWantedMemoryRun = 512;
// A box that uses this share of what it reads, beside what the whole view would, wastes little.
constexpr double kWantedDensity = 0.8;

// One end of a pass, and how its runs grow with the box.
class Endpoint {
 public:
  Endpoint(Access access, const Shape& extents, const Indices& strides, Index width, Index gap)
      : extents_(extents),
        strides_(strides),
        order_(AxesByStride(strides)),
        width_(width),
        gap_(access == Access::kMemory ? std::min<Index>(gap, 64) : gap),
        is_file_(access == Access::kRandom),
        whole_(Measure(extents)),
        goal_(std::min(whole_.run, access == Access::kMemory ? kWantedMemoryRun : kWantedFileRun)) {
  }

  // Gaps that other boxes need are read again for each of those, so a run through them is only as
  // good as a short one, however long it is.
  Index Run(const Shape& box) const {
    const Reading part = Measure(box);
    const double share = part.density / whole_.density / kWantedDensity;
    if (!is_file_ || share >= 1) return part.run;
    return std::min(part.run, static_cast<Index>(share * static_cast<double>(goal_)));
  }

  bool is_file() const { return is_file_; }
  Index longest() const { return whole_.run; }
  double Progress(const Shape& box) const { return static_cast<double>(Run(box)) / goal_; }

  // The innermost axis that the box does not span, or -1.
  DimensionIndex NextAxis(const Shape& box) const {
    for (auto axis = order_.rbegin(); axis != order_.rend(); ++axis) {
      if (strides_[*axis] != 0 && box[*axis] < extents_[*axis]) return *axis;
    }
    return -1;
  }

 private:
  struct Reading {
    Index run;       // The bytes of one run that are needed.
    double density;  // Their share of it. The rest is gaps that are read through.
  };

  Reading Measure(Shape box) const {
    Index needed = width_;
    for (DimensionIndex axis = 0; axis < Rank(box); ++axis) {
      box[axis] = std::min(box[axis], extents_[axis]);
      if (strides_[axis] != 0) needed *= box[axis];
    }
    const RunPattern runs = FindRuns(box, strides_, width_, gap_);
    return {needed / (runs.buffer_bytes / runs.run_bytes),
            static_cast<double>(needed) / static_cast<double>(runs.buffer_bytes)};
  }

  Shape extents_;
  Indices strides_;
  Indices order_;
  Index width_;
  Index gap_;
  bool is_file_;
  Reading whole_;
  Index goal_;
};

// A chunked store is in memory for a copy, whose parts have been made to fit its grid.
Access AccessFor(const Pass& pass, const StorePlan& store) {
  return store.chunks && pass.is<PlainCopy>() ? Access::kMemory : store.access;
}

Endpoint TargetOf(const Plan& plan, const Pass& copy) {
  const Index width = ElementSize(copy.views[0].dtype);
  return {AccessFor(copy, plan.stores[copy.targets[0]]), copy.extents(),
          DenseStrides(copy.extents(), width), width, 0};
}

// The pieces of a view are mostly alike, so a few speak for all.
std::vector<Endpoint> Sources(const Plan& plan, const Pass& pass, const View& view,
                              bool files_only) {
  constexpr std::size_t kSampledPieces = 8;
  // A window this many times smaller than the leading one, such as scales for blocks, is cheap to
  // read in any runs. To read it in long ones, a box would have to take in the whole tensor.
  constexpr Index kNegligibleWindow = 1024;
  std::vector<Endpoint> sources;
  const std::size_t step = CeilDiv(std::ssize(view.pieces), kSampledPieces);
  for (std::size_t number = 0; number < view.pieces.size(); number += step) {
    const Piece& piece = view.pieces[number];
    for (const Window& window : piece.windows) {
      const Access access = AccessFor(pass, plan.stores[window.store]);
      const bool counts = access == Access::kRandom || (!files_only && &window == &piece.leading());
      const Index share = DistinctBytes(piece, piece.leading()) / DistinctBytes(piece, window);
      if (!counts || share >= kNegligibleWindow) continue;
      sources.emplace_back(access, piece.region.extents, window.strides, ElementSize(window.dtype),
                           kReadThroughGap);
    }
  }
  return sources;
}

// The box of the inner axes that a stream cannot be cut along. `order` is the stream's order of
// axes, and `agreed` says whether the target has to be walked in the same one.
Shape SmallestStreamBox(const View& stream, const Indices& order, bool agreed) {
  Shape box = stream.extents;
  const Indices& strides = stream.pieces[0].leading().strides;
  for (DimensionIndex place = 0; place < Rank(order); ++place) {
    if (strides[order[place]] <= 0 || (agreed && order[place] != place)) break;
    box[order[place]] = 1;
  }
  return box;
}

// Whether the view reads an operand from a file that is the same all along the axis, and that has
// about as much as one position of the axis does: a dark frame under a stack of frames.
bool RereadsAlong(const Plan& plan, const View& view, DimensionIndex axis) {
  const Piece& piece = view.pieces[0];
  const Index slice = DistinctBytes(piece, piece.leading()) / piece.region.extents[axis];
  return std::ranges::any_of(piece.windows, [&](const Window& window) {
    return plan.stores[window.store].access == Access::kRandom && window.strides[axis] == 0 &&
           DistinctBytes(piece, window) >= slice / 2;
  });
}

}  // namespace

struct BoxChooser::Growth {
  Shape from;
  Shape bound;
  Indices order;  // The box grows from the last of these axes to the first,
  bool strict;    // and if this is set, in no other way.
  Index budget;
  Index preferred = kPreferredBoxMemory;
};

BoxChooser::BoxChooser(const Plan& plan, Index budget, StateBytesFunction state_bytes)
    : plan_(plan), budget_(budget), state_bytes_(state_bytes) {}

// Doubles one axis at a time: that of the shortest run while any is too short, and after that the
// next in order.
void BoxChooser::Grow(Pass& pass, const Growth& growth) const {
  const Index budget = std::min(growth.budget, std::max(kMostBoxMemory, growth.preferred));
  const Index preferred = std::min(budget, growth.preferred);
  Shape& box = pass.box = growth.bound;
  if (BoxMemory(plan_, pass, box) <= preferred) return;

  std::vector<Endpoint> endpoints;
  for (const View& view : pass.views) {
    for (Endpoint& source : Sources(plan_, pass, view, false)) {
      endpoints.push_back(std::move(source));
    }
  }
  if (!pass.is<FoldPlan>() && !pass.tiled) endpoints.push_back(TargetOf(plan_, pass));

  box = growth.from;
  while (box != growth.bound) {
    DimensionIndex axis = *std::find_if(growth.order.rbegin(), growth.order.rend(),
                                        [&](Index each) { return box[each] < growth.bound[each]; });
    double least = 1;
    for (const Endpoint& endpoint : endpoints) {
      const DimensionIndex next = endpoint.NextAxis(box);
      const double progress = endpoint.Progress(box);
      if (next < 0 || box[next] >= growth.bound[next] || progress >= least) continue;
      least = progress;
      if (!growth.strict) axis = next;
    }
    const Index before = box[axis];
    const Index limit = least < 1 ? budget : preferred;
    // Quarters keep the box a multiple of the kernels' tiles.
    for (Index quarters = 4; quarters >= 0; --quarters) {
      const Index added = quarters == 4 ? before : before / 4 * quarters;
      box[axis] = before + std::min(added, growth.bound[axis] - before);
      if (quarters == 0) return;
      if (BoxMemory(plan_, pass, box) > limit) continue;
      if (quarters < 4) return;
      break;
    }
  }
}

void BoxChooser::Choose(Pass& pass) const {
  if (pass.is_over_pairs()) return ChoosePairsBox(plan_, budget_, pass);
  const Shape ones(pass.extents().size(), 1);
  if (!pass.is<FoldPlan>()) {
    const Access target = plan_.stores[pass.targets[0]].access;
    const bool in_order = target == Access::kSequential;
    Grow(pass, {ones, PartOf(pass), AllAxes(Rank(ones)), in_order, budget_});
    // Walking the source in its own order lets the system read ahead. But a file that is
    // being written comes first: filled band by band, it reaches the disk in long writes.
    const Window& source = pass.views[0].pieces[0].leading();
    if (target == Access::kMemory && plan_.stores[source.store].access == Access::kRandom) {
      pass.box_order = AxesByStride(source.strides);
    }
  } else if (pass.fold().by) {
    ChooseLabelBoxes(plan_, budget_, state_bytes_, pass);
  } else if (pass.fold().order.kind == FoldOrder::Kind::kPairs) {
    ChooseForPairs(pass);
  } else {
    ChooseForFold(pass, SmallestFoldBox(pass));
  }
}

// What is made on demand costs the same in any order, so short groups are taken whole. No state is
// then carried, which for the classes of each pixel would be large.
Shape BoxChooser::SmallestFoldBox(const Pass& pass) const {
  constexpr Index kLongestWholeGroup = 256;
  const Shape ones(pass.extents().size(), 1);
  Shape box = ones;
  for (const Index axis : pass.fold().folded_axes) box[axis] = pass.extents()[axis];
  const StorePlan& source = plan_.stores[pass.views[0].pieces[0].leading().store];
  const bool takes_whole = source.role == StorePlan::Role::kOnDemand &&
                           ElementCount(box) <= kLongestWholeGroup &&
                           BoxMemory(plan_, pass, box) <= budget_ / 2;
  if (takes_whole) return box;

  // Each box reads such an operand anew, so it takes several positions where long runs still fit.
  constexpr Index kPositionsForAnOperand = 32;
  box = ones;
  if (pass.fold().folded_axes.empty() || source.chunks || !pass.part.empty()) return box;
  const DimensionIndex axis = pass.fold().folded_axes.back();
  if (RereadsAlong(plan_, pass.views[0], axis)) {
    box[axis] = std::clamp<Index>(budget_ / (8 * kWantedFileRun), 1,
                                  std::min(kPositionsForAnOperand, pass.extents()[axis]));
  }
  return box;
}

// Boxes are runs, so each group gets its elements in order. If the groups that are in progress
// together need too much memory, they are taken in parts, each of which sweeps the folded axes.
void BoxChooser::ChooseForFold(Pass& pass, const Shape& smallest) const {
  FoldPlan& fold = pass.fold();
  const Shape& extents = pass.extents();
  Growth growth{smallest, PartOf(pass), AllAxes(Rank(extents)), true, budget_ / 2};
  while (true) {
    Grow(pass, growth);
    fold.groups = pass.box;
    const auto cut = std::ranges::find_if(
        fold.folded_axes, [&](Index axis) { return pass.box[axis] < extents[axis]; });
    if (cut != fold.folded_axes.end()) {
      std::copy(growth.bound.begin() + *cut, growth.bound.end(), fold.groups.begin() + *cut);
    }
    if (PassMemory(plan_, pass, state_bytes_) <= budget_) return;

    const auto outermost =
        std::ranges::find_if(fold.kept_axes, [&](Index axis) { return fold.groups[axis] > 1; });
    if (outermost == fold.kept_axes.end()) return;
    for (auto axis = fold.kept_axes.begin(); axis != outermost; ++axis) growth.bound[*axis] = 1;
    growth.bound[*outermost] = CeilDiv(fold.groups[*outermost], 2);
    growth.from.assign(extents.size(), 1);
  }
}

// Each box reads a band of either matrix, so square ones read least.
void BoxChooser::ChooseForPairs(Pass& pass) const {
  // Enough rows of the first matrix to pay for reading and packing the second again.
  constexpr Index kWantedRows = 512;
  constexpr Index kPreferredPairMemory = 32 * kMiB;

  FoldPlan& fold = pass.fold();
  const DimensionIndex folded = fold.folded_axes[0];
  Shape& box = pass.box = pass.extents();
  const auto halve_outermost = [](std::span<Index> extents) {
    Index& extent = *std::ranges::find_if(extents, [](Index each) { return each > 1; });
    extent = CeilDiv(extent, 2);
  };
  while (true) {
    fold.groups = box;
    fold.groups[folded] = pass.extents()[folded];
    const std::span<Index> rows = std::span(box).first(folded);
    const std::span<Index> columns = std::span(box).subspan(folded + 1);
    const Index row_count = ElementCount(rows);
    const Index column_count = ElementCount(columns);
    const Index memory = PassMemory(plan_, pass, state_bytes_);
    if (memory <= std::min(budget_, kMostBoxMemory)) {
      if (memory <= kPreferredPairMemory || row_count <= kWantedRows) return;
      halve_outermost(rows);
    } else if (box[folded] / FoldOrder::kPairRun > std::max(row_count, column_count)) {
      box[folded] = RoundUp(box[folded] / 2, FoldOrder::kPairRun);
    } else if (row_count > 1 || column_count > 1) {
      halve_outermost(row_count >= column_count ? rows : columns);
    } else {
      return;
    }
  }
}

bool BoxChooser::ChooseForStream(Pass& pass, const View& stream) const {
  if (pass.is_over_pairs()) {
    Choose(pass);
    return ReadsInOrder(pass, stream);
  }
  if (pass.is<FoldPlan>() && pass.fold().order.kind == FoldOrder::Kind::kPairs) return false;
  if (pass.is_by_labels()) return false;
  const Shape smallest =
      SmallestStreamBox(stream, AxesByStride(stream.pieces[0].leading().strides), true);
  const Index window = BoxMemory(plan_, pass, smallest);
  if (smallest == stream.extents || window > std::min(budget_ / 2, kLargestWindow)) return false;
  if (!pass.is<FoldPlan>()) {
    Grow(pass, {smallest, pass.extents(), AllAxes(Rank(smallest)), true, budget_});
    return true;
  }
  ChooseForFold(pass, smallest);
  // Groups that are taken in parts would sweep the stream more than once.
  return IsRun(pass.fold().groups, pass.extents()) && IsRun(pass.box, pass.extents()) &&
         std::ranges::equal(smallest, pass.box, std::less_equal());
}

bool BoxChooser::ChooseSlabs(Pass& pass, Index bytes) const {
  const View& view = pass.views[0];
  pass.box_order = AxesByStride(view.pieces[0].leading().strides);
  const bool is_stream = plan_.stores[view.pieces[0].leading().store].access == Access::kSequential;
  const Shape smallest =
      is_stream ? SmallestStreamBox(view, pass.box_order, false) : Shape(view.extents.size(), 1);
  if (BoxMemory(plan_, pass, smallest) > budget_) return false;
  Grow(pass, {smallest, view.extents, pass.box_order, true, budget_,
              std::max(kPreferredBoxMemory, SaturatingMultiply(bytes, 2))});
  return true;
}

Shape FirstRun(const Shape& extents, Index limit) {
  Indices origin(extents.size());
  Shape run(extents.size());
  RunAt(extents, 0, limit, origin.data(), run.data());
  return run;
}

void GrowRun(const Shape& bound, Shape& box, absl::FunctionRef<bool()> fits) {
  for (DimensionIndex axis = Rank(bound) - 1; axis >= 0; --axis) {
    Index& extent = box[axis];
    Index fitting = extent;
    for (Index most = bound[axis]; fitting < most;) {
      // The whole axis is tried first, since that fits as a rule.
      extent = most == bound[axis] ? most : most - (most - fitting) / 2;
      fits() ? fitting = extent : most = extent - 1;
    }
    extent = fitting;
    if (extent < bound[axis]) return;
  }
}

Index ShortestFileRun(const Plan& plan, const Pass& pass, const View& view) {
  Index shortest = kMaxIndex;
  for (const Endpoint& source : Sources(plan, pass, view, true)) {
    const Index run = source.Run(pass.box);
    if (run < source.longest()) shortest = std::min(shortest, run);
  }
  return shortest;
}

CopyRun ShortestCopyRun(const Plan& plan, const Pass& pass, const Shape& box) {
  std::vector<Endpoint> ends = Sources(plan, pass, pass.views[0], true);
  if (!pass.tiled) ends.push_back(TargetOf(plan, pass));
  CopyRun shortest;
  for (const Endpoint& end : ends) {
    const Index run = end.Run(box);
    if (end.is_file() && run < std::min(end.longest(), shortest.bytes)) {
      shortest = {run, end.NextAxis(box)};
    }
  }
  return shortest;
}

}  // namespace reaxis
