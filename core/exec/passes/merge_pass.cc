// The passes that merge sorted runs into longer ones.
//
// A window on each run is in memory. The merged run is cut into segments that fit in cache: each
// takes from every window the elements up to one cutoff. A segment's slices are laid end to end and
// sorted as one row, on any thread. That is faster than comparing the heads of the runs one element
// at a time, and since the sort is stable, equal elements keep the order of their runs.
#include <algorithm>
#include <cstring>
#include <optional>
#include <vector>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/passes/result_run.h"
#include "core/exec/tiles/scratch.h"
#include "core/kernels/order/order.h"
#include "core/plan/cost.h"
#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

// What a thread holds for one segment.
constexpr Index kSegmentBytes = 1 << 20;
constexpr Index kIndexWidth = 8;

// Positions count the elements of the pass's views.
struct Run {
  Index taken;
  Index end;
  Index window_first = 0;
  Index window_end = 0;
};

struct Slice {
  Index run;
  Index first;  // In the run's window.
  Index count;
};

struct Segment {
  std::vector<Slice> slices;
  Index count = 0;
  Index place = 0;  // Among the results of the segments that are sorted together.
  Index kept = 0;
};

// Merges some runs of one group into one.
class Merger {
 public:
  Merger(const Pass& pass, std::vector<Run> runs, const PassContext& context)
      : pass_(pass),
        sorting_(std::get<Sorting>(pass.order().ordering)),
        dtype_(pass.views[0].dtype),
        width_(ElementSize(dtype_)),
        key_(MakeKeyReader(dtype_, sorting_.descending)),
        context_(context),
        runs_(std::move(runs)) {
    for (const Run& run : runs_) window_ = std::max(window_, run.end - run.taken);
    const Index batch = std::min(pass.order().batch, ElementCount(pass.extents()));
    window_ = std::min(window_, batch / std::ssize(runs_));
    const Index bytes = 2 * width_ + (pass.views.size() > 1 ? 3 * kIndexWidth : 0);
    step_ = std::min(kSegmentBytes / bytes / std::ssize(runs_), CeilDiv(window_, 2));
  }

  // Writes the first `count` merged elements to the targets, from element `first` on.
  absl::Status Merge(Index first, Index count) {
    for (const View& view : pass_.views) {
      const bool in_memory =
          context_.plan.stores[view.pieces[0].leading().store].access == Access::kMemory;
      const Index size = window_ * std::ssize(runs_) * ElementSize(view.dtype);
      REAXIS_ASSIGN_OR_RETURN(buffers_.emplace_back(),
                              in_memory ? Buffer() : context_.stores.Allocate(size));
    }
    for (const Index end = first + count; first < end;) {
      REAXIS_RETURN_IF_ERROR(MoveWindows());
      std::vector<Segment> segments;
      Index kept = 0;
      while (first + kept < end &&
             std::ranges::none_of(
                 runs_, [&](const Run& run) { return StepEnd(run) > run.window_end; })) {
        Segment& segment = segments.emplace_back(CutSegment());
        segment.place = kept;
        kept += segment.kept = std::min(segment.count, end - first - kept);
      }
      REAXIS_RETURN_IF_ERROR(SortSegments(segments, first, kept));
      first += kept;
    }
    return absl::OkStatus();
  }

 private:
  Index StepEnd(const Run& run) const { return std::min(run.taken + step_, run.end); }

  // The start of a run's window on the values, or on the indices.
  const std::byte* WindowOf(std::size_t view, Index run) const {
    const Index width = ElementSize(pass_.views[view].dtype);
    if (!buffers_[view].bytes.empty()) return buffers_[view].data() + run * window_ * width;
    const StoreId store = pass_.views[view].pieces[0].leading().store;
    return context_.stores.Memory(store).bytes.data() + runs_[run].window_first * width;
  }

  // Moves on each window that is half used, so no element is read more than twice.
  absl::Status MoveWindows() {
    for (Index number = 0; number < std::ssize(runs_); ++number) {
      Run& run = runs_[number];
      if (run.window_end >= std::min(run.taken + CeilDiv(window_, 2), run.end)) continue;
      run.window_first = run.taken;
      run.window_end = std::min(run.taken + window_, run.end);
      for (std::size_t view = 0; view < buffers_.size(); ++view) {
        if (buffers_[view].bytes.empty()) continue;
        const Index width = ElementSize(pass_.views[view].dtype);
        REAXIS_RETURN_IF_ERROR(context_.stores.Read(
            pass_.views[view].pieces[0].leading().store, run.taken * width,
            buffers_[view].bytes.subspan(number * window_ * width,
                                         (run.window_end - run.taken) * width)));
      }
    }
    values_.clear();
    indices_.clear();
    for (Index number = 0; number < std::ssize(runs_); ++number) {
      values_.push_back(WindowOf(0, number));
      if (buffers_.size() > 1) indices_.push_back(WindowOf(1, number));
    }
    return context_.runner.Check();
  }

  // An element's place in the merged run follows from its key, and then from its run.
  std::pair<std::int64_t, Index> RankOf(Index run, Index position) const {
    return {key_(values_[run], position - runs_[run].window_first), run};
  }

  // The cutoff is the least of the elements that end a step, so no run has more than a step up to
  // it. A run that ends within its step sets no bound.
  Segment CutSegment() {
    std::optional<std::pair<std::int64_t, Index>> cutoff;
    for (Index number = 0; number < std::ssize(runs_); ++number) {
      const Index end = StepEnd(runs_[number]);
      if (end == runs_[number].end) continue;
      const auto rank = RankOf(number, end - 1);
      if (!cutoff || rank < *cutoff) cutoff = rank;
    }
    Segment segment;
    for (Index number = 0; number < std::ssize(runs_); ++number) {
      Run& run = runs_[number];
      const auto is_within = [&](Index position) {
        return !cutoff || RankOf(number, position) <= *cutoff;
      };
      if (run.taken == run.end || !is_within(run.taken)) continue;
      Index within = run.taken;
      for (Index past = StepEnd(run); past - within > 1;) {
        const Index middle = within + (past - within) / 2;
        (is_within(middle) ? within : past) = middle;
      }
      segment.slices.push_back({number, run.taken - run.window_first, within + 1 - run.taken});
      segment.count += segment.slices.back().count;
      run.taken = within + 1;
    }
    return segment;
  }

  absl::Status SortSegments(std::span<const Segment> segments, Index first, Index count) const {
    REAXIS_ASSIGN_OR_RETURN(const ResultRun result, ResultRun::Make(pass_, first, count, context_));
    REAXIS_RETURN_IF_ERROR(context_.runner.Share(
        std::ssize(segments), WorkInBytes(pass_, count), [&](TaskQueue& queue) {
          SegmentScratch scratch;
          queue.ForEach([&](Index number) { SortSegment(segments[number], result, scratch); });
        }));
    return result.Write(context_.stores);
  }

  struct SegmentScratch {
    Scratch values;
    Scratch indices;
    Scratch workspace;
  };

  static const std::byte* Join(const Segment& segment, std::span<const std::byte* const> windows,
                               Index width, Scratch& scratch) {
    std::byte* const joined = scratch.Room(segment.count * width);
    std::byte* place = joined;
    for (const auto& [run, first, count] : segment.slices) {
      std::memcpy(place, windows[run] + first * width, count * width);
      place += count * width;
    }
    return joined;
  }

  void SortSegment(const Segment& segment, const ResultRun& result, SegmentScratch& scratch) const {
    Sorting sorting = sorting_;
    sorting.keep = segment.kept;
    const OrderedRows row{.dtype = dtype_,
                          .count = 1,
                          .length = segment.count,
                          .elements = Join(segment, values_, width_, scratch.values),
                          .results = {result.At(0, segment.place), result.At(1, segment.place)}};
    OrderRows(sorting, row,
              scratch.workspace.Room(OrderWorkspace(sorting, dtype_, segment.count).size()));
    if (!sorting.gives_indices) return;
    const std::byte* in_group = Join(segment, indices_, kIndexWidth, scratch.indices);
    std::byte* indices = row.results[sorting.gives_values ? 1 : 0];
    for (Index i = 0; i < segment.kept; ++i) {
      WriteNumber(indices, i, ReadNumber<Index>(in_group, ReadNumber<Index>(indices, i)));
    }
  }

  const Pass& pass_;
  const Sorting& sorting_;
  const DType dtype_;
  const Index width_;
  const KeyReader key_;
  const PassContext& context_;
  std::vector<Run> runs_;
  Index window_ = 1;                        // The most elements of a run that are in memory.
  Index step_ = 1;                          // The most that go into one segment.
  absl::InlinedVector<Buffer, 2> buffers_;  // For each view; empty where it is in memory.
  std::vector<const std::byte*> values_;    // Where each run's window starts.
  std::vector<const std::byte*> indices_;
};

}  // namespace

absl::Status RunMergePass(const Pass& pass, const PassContext& context) {
  const OrderPlan& order = pass.order();
  const SortedRuns& from = *order.merged;
  const SortedRuns& to = order.written;
  const Index runs_in_one = CeilDiv(to.run, from.run);
  for (Index group = 0; group < order.groups; ++group) {
    for (Index merged = 0; merged < to.count(); ++merged) {
      std::vector<Run> runs;
      const Index end = std::min((merged + 1) * runs_in_one, from.count());
      for (Index run = merged * runs_in_one; run < end; ++run) {
        const Index first = group * from.stored();
        runs.push_back({first + from.Start(run), first + from.Start(run + 1)});
      }
      REAXIS_RETURN_IF_ERROR(Merger(pass, std::move(runs), context)
                                 .Merge(group * to.stored() + to.Start(merged),
                                        to.Start(merged + 1) - to.Start(merged)));
      context.progress(static_cast<double>(group * to.count() + merged + 1) /
                       static_cast<double>(order.groups * to.count()));
    }
  }
  return absl::OkStatus();
}

}  // namespace reaxis
