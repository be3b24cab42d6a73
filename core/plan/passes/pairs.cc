#include "core/plan/passes/pairs.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// A thread packs at least 32 vectors, and no plan counts that. These keep it to 1 MiB.
constexpr Index kLongestDot = 8192;
constexpr Index kMostBytesOfBits = 16 << 10;

// A fold can share one long vector among threads, which matters more than a few scores do.
constexpr Index kLongVector = 32 << 10;
constexpr Index kFewScores = 64 << 10;

// Under any limit, a search may take this much rather than store its scores.
constexpr Index kSmallSearchMemory = 4 << 10;

// What the topk reads, with the axes of the comparison. Nothing unless it takes each score at its
// own place, and ranks the vectors of `side` for each vector of the other.
std::optional<View> RankedView(const Pass& pairs, int side, View view) {
  const auto& sides = pairs.pairs().sides;
  Indices axes = sides[1 - side];
  axes.insert(axes.end(), sides[side].begin(), sides[side].end());
  const Shape shape = Pick(pairs.extents(), axes);
  MergeAllAxes(view);
  if (view.pieces.size() != 1 || ElementCount(view.extents) != ElementCount(shape) ||
      !SplitToMatch(view, shape) || view.extents != shape) {
    return std::nullopt;
  }
  Indices order;
  for (const Index axis : pairs.fold().kept_axes) {
    order.push_back(std::ranges::find(axes, axis) - axes.begin());
  }
  PickAxes(view, order);
  const View scores = View::Dense(pairs.targets[0], pairs.target_dtype(0), view.extents);
  for (const Window& window : view.pieces[0].windows) {
    if (window.store == pairs.targets[0] && window != scores.pieces[0].leading()) {
      return std::nullopt;
    }
  }
  for (const Index axis : pairs.fold().folded_axes) InsertAxis(view, axis, pairs.extents()[axis]);
  return view;
}

bool IsWorthJoining(const Pass& pass, Index keep, Index memory) {
  const Index length = ElementCount(Pick(pass.extents(), pass.fold().folded_axes));
  const Index scores = ElementCount(pass.extents()) / length;
  if (length > kLongVector && scores <= kFewScores) return false;
  const Index least = SaturatingAdd(SaturatingMultiply(length, 2 * ElementSize(pass.fold().dtype)),
                                    SaturatingMultiply(keep, 2 * BestPlan::kBytesForEach));
  // Temporaries may take all but this much.
  return least <= std::clamp<Index>(memory / 2, kSmallSearchMemory, Index{32} << 20);
}

std::optional<Pass> TryJoin(Pass pass, const Pass& topk, Index memory) {
  const auto* sorting = std::get_if<Sorting>(&topk.order().ordering);
  if (sorting == nullptr || !sorting->gives_values || !sorting->gives_indices) return std::nullopt;
  const Index keep = sorting->keep;
  const Index length = topk.order().written.length;
  if (keep == length || !IsWorthJoining(pass, keep, memory)) return std::nullopt;
  if (!pass.is_over_pairs() && !MakePairsPass(pass, /*is_product=*/false)) return std::nullopt;
  for (const int side : {1, 0}) {
    if (ElementCount(Pick(pass.extents(), pass.pairs().sides[side])) != length) continue;
    std::optional<View> ranked = RankedView(pass, side, topk.views[0]);
    if (!ranked) continue;
    pass.fold().pairs->best = {side, keep, sorting->descending, pass.targets[0]};
    pass.views.push_back(*std::move(ranked));
    pass.targets = topk.targets;
    return pass;
  }
  return std::nullopt;
}

}  // namespace

bool HasProduct(const Fold& fold, DType dtype, Index length) {
  if (!fold.all_pairs || length < 2) return false;
  const FoldOp op = fold.results[0].op;
  const Index width = ElementSize(dtype);
  if (op == FoldOp(CompareOp::kBitHamming)) return length <= kMostBytesOfBits / width;
  if (op != FoldOp(CompareOp::kDot) || length > kLongestDot) return false;
  return IsFloat(dtype) ? fold.may_sum_in_float32 && width <= 4 : IsInteger(dtype) && width == 1;
}

bool MakePairsPass(Pass& pass, bool is_product) {
  PairsPlan pairs{.is_product = is_product};
  Index vectors = 1;
  for (const Index axis : pass.fold().kept_axes) {
    const bool is_first = vectors < pass.fold().first_vectors;
    pairs.sides[is_first ? 0 : 1].push_back(axis);
    if (is_first) vectors *= pass.extents()[axis];
  }
  if (vectors != pass.fold().first_vectors) return false;
  pass.fold().pairs = std::move(pairs);
  return true;
}

void JoinPairsWithTopk(Plan& plan, Index memory) {
  // For each store, the comparison that writes it and how many passes read it.
  std::vector<Pass*> makers(plan.stores.size());
  std::vector<Index> readers(plan.stores.size());
  std::vector<const Pass*> last_readers(plan.stores.size());
  for (Pass& pass : plan.passes) {
    if (pass.is<FoldPlan>() && pass.fold().first_vectors > 0) makers[pass.targets[0]] = &pass;
    ForEachWindowOf(pass, [&](const Window& window) {
      if (std::exchange(last_readers[window.store], &pass) != &pass) ++readers[window.store];
    });
  }
  for (Pass& pass : plan.passes) {
    if (!pass.is<OrderPlan>()) continue;
    for (const Window& window : pass.views[0].pieces[0].windows) {
      const StoreId scores = window.store;
      if (makers[scores] == nullptr || readers[scores] > 1) continue;
      std::optional<Pass> joined = TryJoin(*makers[scores], pass, memory);
      if (!joined) continue;
      makers[scores]->views.clear();
      plan.stores[scores] = {StorePlan::Role::kScratch, Access::kMemory, 0};
      pass = *std::move(joined);
      break;
    }
  }
  std::erase_if(plan.passes, [](const Pass& pass) { return pass.views.empty(); });
}

}  // namespace reaxis
