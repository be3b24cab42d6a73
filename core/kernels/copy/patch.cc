#include "core/kernels/copy/patch.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <utility>

namespace reaxis {
namespace {

// The processor overlaps the rearranging of one patch with the streaming of the last only if both
// are short. A patch that is not streamed needs only to be worth its call.
constexpr Index kSmallStreamedPatch = 2048;
constexpr Index kSmallCachedPatch = 8192;
// A copy up to this size that is not streamed may be one patch.
constexpr Index kLargestWholePatch = 64 << 10;
// Up to this size it is, since a search would take longer than the copy.
constexpr Index kLargestUnsearchedCopy = 8 << 10;
// A small patch first grows along the source, up to runs of this length.
constexpr Index kLongSourceRun = 256;
// Memory takes two neighbouring lines much faster than two single ones.
constexpr Index kShortDestinationRun = 128;
// Four are better still, for elements so wide that this takes few rows of the source.
constexpr Index kLongDestinationRun = 256;

// Costs are in cycles, like those of moves. The functions that use them say what each stands for.
constexpr double kPatchCost = 40;
constexpr double kRunCost = 4;
constexpr double kUnevenRunCost = 4;
constexpr double kPartialLinesCost = 60;
constexpr double kCandidateCost = 2500;  // Of weighing one shape of a patch.
// These are for each cache line of the patch.
constexpr double kStreamingCost = 3;
constexpr double kGoodCost = 2.5;  // No patch is much cheaper. From twice this, two moves may win.
constexpr double kShortRunCost = 1.2;
constexpr double kRereadCost = 2;
constexpr double kCrowdedRereadCost = 6;
constexpr double kSizeCost = 0.35;
constexpr double kExtraRunCost = 0.04;
constexpr double kCrowdCost = 0.07;

Index Bytes(const Patch& patch) { return ElementCount(patch.extents) * patch.nest.width; }

Indices WholeExtents(const Loops& loops) {
  Indices extents;
  for (const Loop& loop : loops) extents.push_back(loop.extent);
  return extents;
}

// How long the runs of a patch should be on one side. Where the inner loops do not divide that, the
// runs either stay a little shorter, or grow to a whole number of vectors.
struct RunLength {
  Index bytes;
  bool stays_shorter = false;
};

// How many positions of a loop give about that length, if each has `run` bytes.
Index PositionsFor(RunLength length, Index run) {
  if (length.stays_shorter) return std::max<Index>(length.bytes / run, 1);
  const Index fewest = CeilDiv(length.bytes, run);
  for (Index vector = kCacheLine; vector >= kShuffleBytes; vector /= 2) {
    const Index rounded = RoundUp(fewest, vector / std::gcd(vector, run));
    if (2 * rounded * run <= 7 * length.bytes) return rounded;
  }
  return fewest;
}

// Extends the patch along the loops in `order` until that side has runs of the length.
void Grow(Patch& patch, const Indices& order, Index Loop::* side, RunLength length) {
  Index run = patch.nest.width;
  for (const Index number : order) {
    const Loop& loop = patch.nest.loops[number];
    if (run >= length.bytes) return;
    if (loop.*side == 0) continue;
    const Index wanted = PositionsFor(length, run);
    // Two patches that would mostly overlap are better made one.
    const bool whole = loop.extent < (length.stays_shorter ? wanted + 1 : 2 * wanted);
    Index& extent = patch.extents[number];
    extent = whole ? loop.extent : std::max(extent, wanted);
    if (!whole) return;
    run *= extent;
  }
}

// How a patch reads the source.
struct Reading {
  Index runs;   // Pieces with less than a line between them count as one.
  Index piece;  // The bytes that lie together without any gap.
  Index crowd;  // How many of its lines fall into one set of L1.
};

Reading ReadingOf(const Patch& patch, const Indices& source_order, const PatchLoops& laid_out) {
  Reading reading{.runs = 1,
                  .piece = patch.nest.width,
                  .crowd = LinesPerSet(laid_out.to_scratch ? *laid_out.to_scratch : laid_out.last)};
  Index run = patch.nest.width;
  for (const Index number : source_order) {
    const Index stride = std::abs(patch.nest.loops[number].source_stride);
    const Index extent = patch.extents[number];
    if (stride == reading.piece) reading.piece *= extent;
    if (stride < run + kCacheLine) {
      run += stride * (extent - 1);
    } else {
      reading.runs *= extent;
    }
  }
  return reading;
}

// What it costs for each byte that runs end within cache lines. Tiles continue a run along the
// innermost loop that patches cut, and past its end unless the next loop lies within a tile.
double PartialLinesCost(const Patch& patch, const RunLayout& runs) {
  const Loops& loops = patch.nest.loops;
  if (runs.first_loop == 0 || runs.first_loop == std::ssize(loops)) return 0;
  const Loop& cut = loops[runs.first_loop];
  const Index length = cut.extent * cut.destination_stride;
  const Loop& next = loops[runs.first_loop - 1];
  const bool breaks = next.destination_stride != length || std::abs(next.source_stride) < 1024;
  return breaks && next.destination_stride % kCacheLine != 0 ? kPartialLinesCost / length : 0;
}

// What it costs for each line to stream a patch, and to keep memory busy meanwhile. That gets
// harder the larger the patch is, the more runs it reads, and the more of those share a set of L1.
double StreamingCost(const Patch& patch, const RunLayout& runs, const Reading& reading) {
  constexpr Index kEasyRuns = 32;
  constexpr Index kEasyCrowd = 16;
  const double run_cost = kRunCost + (runs.bytes % kCacheLine != 0 ? kUnevenRunCost : 0);
  const int shortness = runs.bytes < kShortDestinationRun  ? 3
                        : runs.bytes < kLongDestinationRun ? 1
                                                           : 0;
  return kStreamingCost + kShortRunCost * shortness +
         kCacheLine * (run_cost / runs.bytes + PartialLinesCost(patch, runs)) +
         kSizeCost * std::sqrt(1.0 * Bytes(patch) / kCacheLine) +
         kExtraRunCost * std::max<Index>(reading.runs - kEasyRuns, 0) +
         kCrowdCost * std::max<Index>(reading.crowd - kEasyCrowd, 0);
}

class PatchSearch {
 public:
  PatchSearch(WriteMode mode, Index bytes) : mode_(mode), lines_(1.0 * bytes / kCacheLine) {}

  void Search(const LoopNest& nest) {
    patch_.nest = nest;
    source_order_ = SourceOrder(nest.loops);
    destination_order_.resize(nest.loops.size());
    std::iota(destination_order_.rbegin(), destination_order_.rend(), 0);
    if (mode_ == WriteMode::kCached && !TryWhole()) return;
    const Index usual = nest.width >= 4 ? kLongDestinationRun : kShortDestinationRun;
    const RunLength destination_runs[] = {{usual},           {usual / 2}, {usual, true},
                                          {usual / 2, true}, {2 * usual}, {4 * usual}};
    for (const RunLength source_run : kSourceRuns) {
      for (const RunLength destination_run : destination_runs) {
        if (!Try(source_run, destination_run, std::nullopt, 0)) return;
        if (nest.width >= kShuffleBytes || best_move_cost_ < 2 * kGoodCost) continue;
        for (int pivot = 0; pivot < std::ssize(nest.loops); ++pivot) {
          if (nest.loops[pivot].extent * nest.width < kShuffleBytes) continue;
          for (const Index pivot_run : {kCacheLine / 2, kCacheLine}) {
            if (!Try(source_run, destination_run, pivot, pivot_run)) return;
          }
        }
      }
    }
  }

  Patch TakeBest() { return std::move(best_); }

  bool IsWorthGoingOn() const {
    const double good = kGoodCost + (mode_ == WriteMode::kStreaming ? kStreamingCost : 0);
    return (best_cost_ - good) * lines_ > spent_;
  }

 private:
  static constexpr RunLength kSourceRuns[] = {{64}, {64, true}, {32}, {128, true}, {32, true}, {1}};

  // Each of the functions below returns whether the search should go on.
  bool TryWhole() {
    patch_.pivot.reset();
    patch_.extents = WholeExtents(patch_.nest.loops);
    return Bytes(patch_) > kLargestWholePatch || Weigh();
  }

  // Grows a patch to those lengths, and further if it is still small. A pivot gets a multiple of
  // `pivot_run` bytes.
  bool Try(RunLength source_run, RunLength destination_run, std::optional<int> pivot,
           Index pivot_run) {
    const Loops& loops = patch_.nest.loops;
    patch_.pivot = pivot;
    patch_.extents.assign(loops.size(), 1);
    const Index small = mode_ == WriteMode::kStreaming ? kSmallStreamedPatch : kSmallCachedPatch;
    while (true) {
      Grow(patch_, source_order_, &Loop::source_stride, source_run);
      Grow(patch_, destination_order_, &Loop::destination_stride, destination_run);
      if (pivot) {
        const Index vector = CeilDiv(pivot_run, patch_.nest.width);
        Index& extent = patch_.extents[*pivot];
        extent = std::min(RoundUp(extent, vector), loops[*pivot].extent);
      }
      if (4 * Bytes(patch_) >= 3 * small || destination_run.bytes >= small) break;
      (source_run.bytes < kLongSourceRun ? source_run : destination_run).bytes *= 2;
    }
    // Only the two buffers limit the size.
    const bool is_buffered = pivot || mode_ == WriteMode::kStreaming;
    if (is_buffered && Bytes(patch_) > CopyPlan::kLargestPatchBytes) return Skip();
    return Weigh();
  }

  bool Skip() {
    spent_ += kCandidateCost / 2;
    return IsWorthGoingOn();
  }

  bool Weigh() {
    // Different lengths often give the same patch.
    std::pair shape(patch_.extents, patch_.pivot);
    if (std::ranges::find(tried_, shape) != tried_.end()) return Skip();
    tried_.push_back(std::move(shape));
    // Each candidate is less likely to win than the one before, so it counts for more.
    spent_ += kCandidateCost * std::ssize(tried_);
    const PatchLoops laid_out = LayOutPatch(patch_, mode_);
    const Index width = patch_.nest.width;
    const double lines = 1.0 * Bytes(patch_) / kCacheLine;
    double move_cost = MovePlanner(laid_out.last, width).cost() / lines;
    if (laid_out.to_scratch) move_cost += MovePlanner(*laid_out.to_scratch, width).cost() / lines;
    double cost = move_cost + kPatchCost / lines;
    // A line that patches share is read by each of them, from L2 if it has been pushed out of L1.
    const Reading reading = ReadingOf(patch_, source_order_, laid_out);
    const double rereads = 1.0 * kCacheLine / std::min(reading.piece, kCacheLine) - 1;
    cost += rereads * (reading.crowd > kWays ? kCrowdedRereadCost : kRereadCost);
    if (mode_ == WriteMode::kStreaming) {
      const RunLayout& runs = laid_out.runs;
      if (Bytes(patch_) / runs.bytes * runs.pitch > CopyPlan::kLargestPatchBytes) return true;
      cost += StreamingCost(patch_, runs, reading);
    }
    // What patches overlap is moved twice.
    for (std::size_t number = 0; number < patch_.extents.size(); ++number) {
      const Index extent = patch_.nest.loops[number].extent;
      cost *= 1.0 * RoundUp(extent, patch_.extents[number]) / extent;
    }
    if (cost < best_cost_) {
      best_ = patch_;
      best_cost_ = cost;
      best_move_cost_ = move_cost;
    }
    return IsWorthGoingOn();
  }

  const WriteMode mode_;
  const double lines_;
  Indices source_order_;
  Indices destination_order_;
  Patch patch_;
  absl::InlinedVector<std::pair<Indices, std::optional<int>>, 4> tried_;
  double spent_ = 0;
  // There always is one, since the patch with the shortest runs on both sides fits the buffers.
  Patch best_;
  double best_cost_ = std::numeric_limits<double>::infinity();
  double best_move_cost_ = std::numeric_limits<double>::infinity();
};

// Gives the loops of a patch the strides of the buffer in place of the destination's.
RunLayout LayOutRuns(const Patch& patch, Loops& loops) {
  RunLayout runs{.bytes = patch.nest.width, .first_loop = static_cast<int>(loops.size())};
  while (runs.first_loop > 0 && loops[runs.first_loop - 1].destination_stride == runs.bytes) {
    const int number = --runs.first_loop;
    runs.bytes *= loops[number].extent;
    if (loops[number].extent < patch.nest.loops[number].extent) break;
  }
  runs.pitch = RoundUp(runs.bytes, kCacheLine);
  Index stride = runs.pitch;
  for (int number = runs.first_loop; number-- > 0; stride *= loops[number].extent) {
    Loop& loop = loops[number];
    if (loop.extent == 1) continue;
    runs.loops.insert(runs.loops.begin(), {loop.extent, stride, loop.destination_stride});
    loop.destination_stride = stride;
  }
  return runs;
}

// Gives `loops` the scratch buffer as their source, and returns the loops that fill it. The loops
// that are inner ones on either side come outermost there, so that the others extend the pivot.
Loops InsertScratch(Loops& loops, int pivot, Index width) {
  Indices order(loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](Index number) {
    const Loop& loop = loops[number];
    return number == pivot ? kMaxIndex
                           : std::min(std::abs(loop.source_stride), loop.destination_stride);
  });
  Loops to_scratch = loops;
  Index stride = width;
  for (const Index number : order) {
    to_scratch[number].destination_stride = loops[number].source_stride = stride;
    stride *= loops[number].extent;
  }
  return to_scratch;
}

void DropUnitLoops(Loops& loops) {
  const auto dropped = std::ranges::remove(loops, 1, &Loop::extent);
  loops.erase(dropped.begin(), dropped.end());
}

}  // namespace

Patch ChoosePatch(const LoopNest& nest, WriteMode mode, Index bytes) {
  if (mode == WriteMode::kCached && bytes <= kLargestUnsearchedCopy) {
    return {nest, WholeExtents(nest.loops)};
  }
  PatchSearch search(mode, bytes);
  search.Search(nest);
  // Small elements of an odd width, such as pixels, can use vectors as a loop of narrower ones.
  const Index part = nest.width & -nest.width;
  if (part < nest.width && nest.width < kShuffleBytes && search.IsWorthGoingOn()) {
    LoopNest split{nest.loops, part};
    split.loops.push_back({nest.width / part, part, part});
    search.Search(split);
  }
  return search.TakeBest();
}

PatchLoops LayOutPatch(const Patch& patch, WriteMode mode) {
  PatchLoops result{.last = patch.nest.loops};
  for (std::size_t i = 0; i < result.last.size(); ++i) result.last[i].extent = patch.extents[i];
  if (mode == WriteMode::kStreaming) result.runs = LayOutRuns(patch, result.last);
  if (patch.pivot) {
    result.to_scratch = InsertScratch(result.last, *patch.pivot, patch.nest.width);
    DropUnitLoops(*result.to_scratch);
  }
  DropUnitLoops(result.last);
  return result;
}

Indices SourceOrder(const Loops& loops) {
  Indices order(loops.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index number) {
    return std::pair(std::abs(loops[number].source_stride), -number);
  });
  return order;
}

}  // namespace reaxis
