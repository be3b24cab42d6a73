// A pass is a nest of loops, each of which cuts an axis. While a loop cuts only between chunks, a
// bundle need hold no more than one of its steps. The first loop that cuts through chunks may still
// slide from one bundle to the next, but all the loops within it must stay inside those two.
#include "core/plan/chunks/bundles.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/tensor/buffer.h"

namespace reaxis {
namespace {

// Threads wait for each other at the end of a bundle, which in one of this size costs little.
constexpr Index kWantedBundleBytes = Index{16} << 20;

// Cuts the store into bundles of about `wanted` bytes, or the least above that which will do.
Bundling Bundle(const MergedAxes& axes, const Course& course, bool writes, Index wanted) {
  Bundling bundling{axes, axes.extents};
  Shape& bundle = bundling.bundle;
  for (const Course::Move& move : course.moves) {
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
    bundling.memory = BufferFootprint(ElementCount(course.box));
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

// Whether a store is read only for a stretch of the pass's outermost loop, as each of many joined
// inputs is.
bool IsBrief(const Pass& pass, std::span<const Walk> walks) {
  const auto& [window, region, cuts] = walks[0];
  if (pass.is<RowsPlan>() || walks.size() > 1 || cuts.empty()) return false;
  for (DimensionIndex axis = 0; axis < Rank(region.extents); ++axis) {
    if (window.strides[axis] == 0 && region.extents[axis] > 1) return false;
  }
  return region.extents[cuts[0].axis] < pass.extents()[cuts[0].axis];
}

// The most of those stores that are in use at one time.
Index MostAtOnce(std::span<const Walk* const> walks) {
  std::map<Index, Index> changes;  // By the step of the loop.
  for (const Walk* walk : walks) {
    const auto [axis, step] = walk->cuts[0];
    ++changes[walk->region.origin[axis] / step];
    --changes[CeilDiv(walk->region.origin[axis] + walk->region.extents[axis], step)];
  }
  Index now = 0;
  Index most = 0;
  for (const auto& [step, change] : changes) most = std::max(most, now += change);
  return most;
}

Index ChunksInBundle(const Bundling& bundling) {
  const MergedAxes& axes = bundling.axes;
  Index count = 1;
  for (DimensionIndex axis = 0; axis < Rank(bundling.bundle); ++axis) {
    const Index quanta = CeilDiv(bundling.bundle[axis], axes.quanta[axis]);
    count *= std::min(axes.chunks[axis], quanta * axes.chunks_in_quantum[axis]);
  }
  return count;
}

// All that one pass does with chunked stores.
class Bundler {
 public:
  Bundler(const Plan& plan, const Pass& pass, Ends ends) : plan_(plan) {
    const std::map<StoreId, std::vector<Walk>> all = FindWalks(plan, pass, ends);
    std::vector<const Walk*> brief;
    for (const auto& [id, walks] : all) {
      auto [axes, course] = CommonCourse(*plan.stores[id].chunks, walks);
      uses_.push_back({id, std::move(axes), std::move(course), IsBrief(pass, walks)});
      if (uses_.back().is_brief) brief.push_back(walks.data());
    }
    brief_at_once_ = MostAtOnce(brief);
  }

  // With bundles of the wanted size, halved so many times.
  PassBundles Choose(int threads, int halvings) const {
    PassBundles bundles;
    Index brief_total = 0;
    Index brief_largest = 0;
    Index thread_memory = 0;  // Only one store is decoded or encoded at a time.
    for (const auto& [id, axes, course, is_brief] : uses_) {
      const ChunkPlan& chunks = *plan_.stores[id].chunks;
      const bool writes = plan_.stores[id].role == StorePlan::Role::kOutput;
      Bundling& each = bundles.stores[id] =
          Bundle(axes, course, writes, WantedBundle(chunks, threads) >> halvings);
      each.ends_with_piece = is_brief;
      each.threads = std::min<Index>(threads, ChunksInBundle(each));
      Index& total = is_brief ? brief_total : bundles.memory;
      total = SaturatingAdd(total, each.memory);
      if (is_brief) brief_largest = std::max(brief_largest, each.memory);
      thread_memory =
          std::max(thread_memory, SaturatingMultiply(chunks.ThreadMemory(), each.threads));
    }
    const Index brief = std::min(brief_total, SaturatingMultiply(brief_largest, brief_at_once_));
    bundles.memory = SaturatingAdd(bundles.memory, SaturatingAdd(brief, thread_memory));
    return bundles;
  }

 private:
  struct Use {
    StoreId store;
    MergedAxes axes;
    Course course;
    bool is_brief;
  };

  const Plan& plan_;
  std::vector<Use> uses_;
  Index brief_at_once_ = 0;
};

}  // namespace

Index WantedBundle(const ChunkPlan& chunks, int threads) {
  const Index bytes = DataBytes({chunks.layout.spec.dtype, chunks.period});
  const Index count = RoundUp(std::max<Index>(kWantedBundleBytes / bytes, 2 * threads), threads);
  return SaturatingMultiply(bytes, count);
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
  constexpr int kToNothing = 63;
  const Bundler bundler(plan, pass, ends);
  // Bundles shrink first, and after that fewer threads work on them.
  if (bundler.Choose(threads, kToNothing).memory <= room) {
    for (int halvings = 0;; ++halvings) {
      PassBundles bundles = bundler.Choose(threads, halvings);
      if (bundles.memory <= room) return bundles;
    }
  }
  while (--threads > 0) {
    PassBundles bundles = bundler.Choose(threads, kToNothing);
    if (bundles.memory <= room) return bundles;
  }
  return std::nullopt;
}

}  // namespace reaxis
