#include "core/plan/cost.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <span>

#include "core/plan/boxes/gather.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// This many of the operations that OpCost counts hide behind the moving of an element.
constexpr Index kOpsInOneUnit = 4;

// The units of work for each element of a fold, beside its programs.
Index FoldWeight(const FoldPlan& fold) {
  Index weight = 0;
  for (const Fold::Result& result : fold.results) {
    const bool is_dear =
        result.op == FoldOp(ReduceOp::kLogsumexp) || result.op == FoldOp(ReduceOp::kProd);
    weight += is_dear ? 4 : 1;
  }
  return weight;
}

// The same for an order pass. Sorting takes about a unit each time that a row's length doubles.
Index OrderWeight(const OrderPlan& order) {
  constexpr Index kCounting = 8;
  constexpr Index kSelecting = 4;
  constexpr Index kMerging = 16;
  const auto* sorting = std::get_if<Sorting>(&order.ordering);
  const Index run = order.written.run;
  const Index doublings = std::bit_width(static_cast<std::uint64_t>(run));
  if (sorting == nullptr) {
    constexpr Index kOneQuantile = 16;
    return (order.counts ? kCounting : doublings) + order.written.keep * kOneQuantile / run;
  }
  const Index records = sorting->gives_indices ? 2 : 1;
  if (order.merged) return kMerging * records;
  return sorting->keep < run / 16 ? kSelecting : doublings * records;
}

Index WeightOf(const Pass& pass) {
  if (pass.is<OrderPlan>()) return OrderWeight(pass.order());
  if (pass.is<ScanPlan>()) return 2;
  if (pass.is<Suppress>()) return 4 * pass.suppress().keep;  // Each box meets those that are kept.
  return pass.is<FoldPlan>() ? FoldWeight(pass.fold()) : 1;
}

// An index costs about as much as a miss of the cache, unless the cells of its slab lie close.
Index GatherWork(const Pass& pass) {
  constexpr Index kCachedSlab = 1 << 20;
  const GatherPlan& gather = pass.gather();
  const bool is_close = gather.reading != GatherPlan::Reading::kCells &&
                        std::abs(gather.step) < kCachedSlab / gather.extent;
  const Index cells =
      DataBytes({pass.views[0].dtype, pass.extents()}) / CellBytes(pass, pass.extents());
  const Index once =
      SaturatingAdd(std::max(GatheredBytesRead(pass) / 4, ElementCount(pass.extents())),
                    SaturatingMultiply(cells, is_close ? 1 : 16));
  return SaturatingMultiply(once, std::max<Index>(pass.readers, 1));
}

// Four taps take a unit, and each weight is worked out at least once.
Index ResampleWork(const Pass& pass) {
  constexpr Index kEachWeight = 64;
  const ResamplePlan& resample = pass.resample();
  const Index taps = MostTaps(resample.resampling);
  Index work =
      SaturatingAdd(SaturatingMultiply(ElementCount(resample.extents), 1 + taps / kOpsInOneUnit),
                    SaturatingMultiply(resample.extents[resample.axis], kEachWeight * taps));
  for (const Piece& piece : pass.views[0].pieces) {
    const Index each = 1 + ProgramCost(piece.program) / kOpsInOneUnit;
    work = SaturatingAdd(work, SaturatingMultiply(ElementCount(piece.region.extents), each));
  }
  return SaturatingMultiply(work, std::max<Index>(pass.readers, 1));
}

Index Sweeps(const Pass& pass) {
  return pass.is_by_labels() ? CeilDiv(pass.fold().by->count, pass.fold().by->at_once) : 1;
}

// What labels add to a fold: each row has to find its states, and each state starts and ends.
Index LabelWork(const Pass& pass) {
  constexpr Index kEachRow = 64;
  constexpr Index kEachState = 16;
  const FoldPlan& fold = pass.fold();
  const Index columns = ElementCount(Pick(pass.extents(), fold.kept_axes));
  const Index parts = CeilDiv(columns, ElementCount(Pick(pass.box, fold.kept_axes)));
  const Index rows = SaturatingMultiply(ElementCount(pass.extents()) / columns * parts, kEachRow);
  const Index states = SaturatingMultiply(columns * fold.by->at_once, kEachState);
  return SaturatingMultiply(SaturatingAdd(rows, states), std::ssize(fold.results));
}

Index ProgramWork(const Piece& piece, Index uses_of_each) {
  return SaturatingMultiply(ElementCount(piece.region.extents) / uses_of_each,
                            ProgramCost(piece.program) / kOpsInOneUnit);
}

// A product takes about a unit for 16 bytes of a pair, and reads a vector once for up to 32 others.
Index ProductWork(const Pass& pass) {
  const FoldPlan& fold = pass.fold();
  const Index bytes = ElementCount(Pick(pass.extents(), fold.folded_axes)) *
                      (IsFloat(fold.dtype) ? 4 : ElementSize(fold.dtype));
  Index work =
      SaturatingMultiply(ElementCount(Pick(pass.extents(), fold.kept_axes)), 2 + bytes / 16);
  for (const int side : {0, 1}) {
    const Index others = ElementCount(Pick(pass.extents(), pass.pairs().sides[1 - side]));
    const Index uses = std::min<Index>(others, 32);
    for (const Piece& piece : pass.views[side].pieces) {
      work = SaturatingAdd(work, ProgramWork(piece, uses));
    }
    if (others <= 32) work = SaturatingAdd(work, DistinctBytes(pass.views[side]) / 4);
  }
  return work;
}

// Each score may have to sink through a heap.
Index RankingWork(const Pass& pass) {
  if (!pass.keeps_best()) return 0;
  const Index depth = std::bit_width(static_cast<std::uint64_t>(pass.pairs().best->keep));
  const Index each = 4 * depth + ProgramCost(pass.views.back().pieces[0].program) / kOpsInOneUnit;
  return SaturatingMultiply(ElementCount(Pick(pass.extents(), pass.fold().kept_axes)), each);
}

}  // namespace

bool RunsKernels(const Pass& pass) {
  return !pass.is<PlainCopy>() || !pass.part.empty() || !IsVerbatim(pass.views[0]);
}

Index WorkOf(const Pass& pass) {
  if (pass.is<GatherPlan>()) return GatherWork(pass);
  if (pass.is<ResamplePlan>()) return ResampleWork(pass);
  Index work = 0;
  if (pass.is<RowsPlan>()) {
    for (const Stage& stage : pass.rows().stages) work = SaturatingAdd(work, WorkOf(stage.pass));
    return work;
  }
  work = RankingWork(pass);
  if (pass.is_over_pairs() && pass.pairs().is_product) {
    return SaturatingAdd(work, ProductWork(pass));
  }
  const bool is_pairs = pass.is<FoldPlan>() && pass.fold().order.kind == FoldOrder::Kind::kPairs;
  for (const View& view :
       std::span(pass.views).first(pass.is_over_pairs() ? 2 : pass.views.size())) {
    for (const Piece& piece : view.pieces) {
      // All pairs compute an element once for a whole tile of the other tensor's rows.
      constexpr Index kUsesInPairs = 128;
      work = SaturatingAdd(work, ProgramWork(piece, is_pairs ? kUsesInPairs : 1));
    }
  }
  const Index wide = std::max<Index>(ElementSize(pass.views[0].dtype) / 4, 1);
  const Index weight = wide * WeightOf(pass);
  if (pass.is_by_labels()) work = SaturatingAdd(work, LabelWork(pass));
  work = SaturatingAdd(work, SaturatingMultiply(ElementCount(pass.extents()), weight));
  return SaturatingMultiply(work, Sweeps(pass));
}

Index WorkInBytes(const Pass& pass, Index elements) {
  constexpr Index kBytesInOneUnit = 4;
  const Index units = CeilDiv(WorkOf(pass), ElementCount(pass.extents()));
  return SaturatingMultiply(SaturatingMultiply(units, kBytesInOneUnit), elements);
}

Index BytesMovedBy(const Plan& plan, const Pass& pass) {
  if (pass.is<GatherPlan>()) {
    const Index read = SaturatingAdd(GatheredBytesRead(pass), DistinctBytes(pass.views[1]));
    return pass.readers > 0 ? read : SaturatingAdd(read, plan.stores[pass.targets[0]].size);
  }
  if (pass.readers > 0) return DistinctBytes(pass.views[0]);
  Index bytes = 0;
  for (const StoreId target : pass.targets) bytes = SaturatingAdd(bytes, plan.stores[target].size);
  for (const View& view : pass.views) {
    bytes = SaturatingAdd(bytes, SaturatingMultiply(DistinctBytes(view), Sweeps(pass)));
  }
  if (pass.keeps_best() && bytes < kMaxIndex) {
    const Index scores = ElementCount(Pick(pass.extents(), pass.fold().kept_axes));
    return bytes - scores * ElementSize(pass.fold().results[0].dtype);  // They stay in cache.
  }
  if (!pass.is<RowsPlan>()) return bytes;
  // What several stages read comes from memory once.
  std::map<StoreId, Index> read;
  for (const Stage& stage : pass.rows().stages) {
    for (const View& view : stage.pass.views) {
      for (const Window& window : view.pieces[0].windows) {
        if (plan.stores[window.store].role == StorePlan::Role::kScratch) continue;
        read[window.store] = std::max(read[window.store], DistinctBytes(view.pieces[0], window));
      }
    }
  }
  for (const auto& [store, size] : read) bytes = SaturatingAdd(bytes, size);
  return bytes;
}

Index DescriptionBytes(const Pass& pass) {
  Index bytes = sizeof(Stage);
  for (const View& view : pass.views) bytes += DescriptionBytes(view);
  if (const auto* quantiles =
          pass.is<OrderPlan>() ? std::get_if<Quantiles>(&pass.order().ordering) : nullptr) {
    bytes += std::ssize(quantiles->q) * Index{sizeof(double)};
  }
  if (pass.is<RowsPlan>()) {
    for (const Stage& stage : pass.rows().stages) bytes += DescriptionBytes(stage.pass);
  }
  return bytes;
}

}  // namespace reaxis
