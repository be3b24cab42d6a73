#include "core/plan/schedule.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/plan/boxes.h"
#include "core/plan/chunk_boxes.h"
#include "core/plan/flow.h"
#include "core/plan/footprint.h"
#include "core/plan/gather_boxes.h"
#include "core/plan/ledger.h"
#include "core/plan/order_passes.h"
#include "core/plan/resample_boxes.h"
#include "core/plan/rows.h"
#include "core/plan/rows_boxes.h"
#include "core/plan/scan_boxes.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

using Role = StorePlan::Role;

// The runs that the second of two passes aims to read.
constexpr double kWantedTileRun = 256 << 10;
// Each tile is a piece of the second pass's view. All of them together may add this much to the
// size of the plan, which also bounds the time to make it.
constexpr Index kMostTileBytes = 2 * kLargestPlan;

class Scheduler {
 public:
  Scheduler(const PlanRequest& request, Plan& plan)
      : request_(request),
        plan_(plan),
        ledger_(request, plan),
        pending_(std::exchange(plan.passes, {})) {
    plan.passes.reserve(pending_.size());
  }

  absl::Status Run() {
    StoreEarlyStreams();
    while (next_ < pending_.size()) {
      if (request_.interrupt) REAXIS_RETURN_IF_ERROR(request_.interrupt());
      HoistPreparation(plan_, std::span(pending_).subspan(next_));
      Pass pass = std::move(pending_[next_++]);
      if (!pass.views.empty()) Add(std::move(pass));
      if (ledger_.holds_any()) ledger_.ReleaseUnread(CountReaders());
    }
    return absl::OkStatus();
  }

 private:
  StorePlan& store(StoreId id) { return plan_.stores[id]; }
  BoxChooser chooser() const { return {plan_, ledger_.FreeMemory(), request_.state_bytes}; }
  ChunkBoxChooser chunk_chooser() const { return {plan_, ledger_, request_.state_bytes}; }

  // How many windows of the passes still to come read each store.
  std::vector<Index> CountReaders() const {
    std::vector<Index> readers(plan_.stores.size());
    for (const Pass& pass : std::span(pending_).subspan(next_)) {
      ForEachWindowOf(pass, [&](const Window& window) { ++readers[window.store]; });
    }
    ledger_.AddReadersOnDemand(readers);
    return readers;
  }

  // Streams arrive one after the other, so only the last can be used as it arrives, and only once.
  void StoreEarlyStreams() {
    const auto is_stream = [](const StorePlan& each) {
      return each.role == Role::kInput && each.access == Access::kSequential;
    };
    if (std::ranges::none_of(plan_.stores, is_stream)) return;
    const std::vector<Index> readers = CountReaders();
    std::vector<StoreId> streams;
    for (StoreId id = 0; id < std::ssize(readers); ++id) {
      if (is_stream(store(id)) && readers[id] > 0) streams.push_back(id);
    }
    if (!streams.empty() && readers[streams.back()] == 1) {
      stream_ = streams.back();
      streams.pop_back();
    }
    for (const StoreId id : streams) StoreStream(id, std::span(pending_));
  }

  static Pass VerbatimCopy(StoreId from, StoreId to, Index size) {
    return {{View::Dense(from, DType::kUint8, Shape{size})}, {to}};
  }

  // Copies a stream to a temporary, and makes `readers` read that.
  void StoreStream(StoreId input, std::span<Pass> readers) {
    const StoreId stored = AddTemporary(plan_, store(input).size);
    ledger_.Hold(stored);
    Pass copy = VerbatimCopy(input, stored, store(input).size);
    chooser().Choose(copy);
    Commit(std::move(copy));
    Redirect(readers, input, stored);
  }

  static void Redirect(std::span<Pass> readers, StoreId from, StoreId to) {
    for (Pass& pass : readers) {
      ForEachWindowOf(pass, [&](Window& window) {
        if (window.store == from) window.store = to;
      });
    }
  }

  bool TouchesChunks(const Pass& pass) const {
    return ledger_.has_chunks() && (WritesChunks(plan_, pass) || !DecodedBy(plan_, pass).empty());
  }

  // Decodes a region of a chunked input to a temporary, for the pass and all later ones to read.
  // That leaves `needed` bytes of memory for the pass.
  void StoreDecoded(StoreId region, Pass& pass, Index needed = 0) {
    const StoreId stored = AddTemporary(plan_, store(region).size);
    const bool fits = ledger_.FitsInMemory(SaturatingAdd(store(region).size, needed));
    store(stored).access = fits ? Access::kMemory : Access::kRandom;
    ledger_.HoldAsItIs(stored);
    const ChunkPlan& chunks = *store(region).chunks;
    Pass copy{{View::Dense(region, chunks.layout.spec.dtype, chunks.shape)}, {stored}};
    SplitAtGrids(plan_, copy);
    REAXIS_CHECK(chunk_chooser().ChooseForCopy(copy));
    ledger_.Commit(std::move(copy));
    Redirect({&pass, 1}, region, stored);
    Redirect(std::span(pending_).subspan(next_), region, stored);
  }

  // Whether the pass should not decode a region for itself, because later ones read it too.
  bool IsReadTooOften(StoreId region) {
    const Index later = std::ranges::count_if(std::span(pending_).subspan(next_), [&](auto& pass) {
      return !pass.views.empty() && Reads(pass, region);
    });
    const ChunkPlan& chunks = *store(region).chunks;
    return later > 0 && (std::ssize(chunks.passes) + later >= chunks.most_decodes ||
                         ledger_.FitsInMemory(SaturatingMultiply(store(region).size, 2)));
  }

  // The pass's box has been chosen as for files, so it suits a stored copy of a region as well.
  void Commit(Pass pass) {
    if (!TouchesChunks(pass)) return ledger_.Commit(std::move(pass));
    const Index needed = SaturatingAdd(PassMemory(plan_, pass, request_.state_bytes),
                                       ledger_.Bundles(pass, Ends::kTargets).value().memory);
    for (const StoreId region : DecodedBy(plan_, pass)) {
      if (IsReadTooOften(region)) StoreDecoded(region, pass, needed);
    }
    if (!HasKnownOrder(pass) || !ledger_.Bundles(pass, Ends::kAll)) {
      for (const StoreId region : DecodedBy(plan_, pass)) StoreDecoded(region, pass, needed);
    }
    ledger_.Commit(std::move(pass));
  }

  // Stores the regions that a gather would reach into, or that several copies might rearrange.
  void StoreUnorderedRegions(Pass& pass) {
    const bool may_rearrange = !std::ranges::all_of(pass.views, InStoredOrder);
    if (pass.is_copy() || pass.scan) return;
    for (const StoreId region : DecodedBy(plan_, pass)) {
      const auto reads = [&](const View& view) { return Reads({{view}}, region); };
      if ((!pass.fold && !pass.order) ||
          (may_rearrange && std::ranges::count_if(pass.views, reads) > 1)) {
        StoreDecoded(region, pass);
      }
    }
  }

  void Add(Pass pass) {
    if (stream_ >= 0 && !MayOutlast(pass)) {
      // The pass is put back, so that it too reads the stored copy.
      pending_[--next_] = std::move(pass);
      return StoreStream(std::exchange(stream_, -1), std::span(pending_).subspan(next_));
    }
    if (TouchesChunks(pass)) {
      StoreUnorderedRegions(pass);
      if (pass.is_copy()) SplitAtGrids(plan_, pass);
    }
    for (const View& view : pass.views) {
      const auto reads_stream = [&](const Piece& piece) {
        return std::ranges::count(piece.windows, stream_, &Window::store) > 0;
      };
      if (std::ranges::none_of(view.pieces, reads_stream)) continue;
      const StoreId stream = std::exchange(stream_, -1);
      if ((pass.fold || pass.is_copy()) && view.pieces.size() == 1 &&
          view.pieces[0].leading().store == stream) {
        if (TryStreaming(pass, view)) return;
        const Index size = store(stream).size;
        const bool spills_no_more = store(pass.targets[0]).size <= size;
        if (!pass.fold && !ledger_.FitsInMemory(size) && spills_no_more && TryTwoPasses(pass, 0)) {
          return;
        }
      }
      StoreStream(stream, std::span(&pass, 1));
      break;
    }
    if (pass.order) return AddOrder(std::move(pass));
    if (pass.scan) return AddScan(std::move(pass));
    if (pass.gather) return AddMaker(std::move(pass), ChooseGatherBox);
    if (pass.resample) return AddMaker(std::move(pass), ChooseResampleBox);
    if (pass.suppress) {
      for (const StoreId target : pass.targets) ledger_.Hold(target);
      return ledger_.Commit(std::move(pass));
    }
    if (!pass.fold) return AddCopy(std::move(pass));
    if (!TryRows(pass)) AddFold(std::move(pass));
  }

  // Whether the stream can wait until after this pass. No upload may be left when a download
  // starts, which with several outputs can be at any pass.
  bool MayOutlast(const Pass& pass) const {
    return request_.sink != Access::kSequential || plan_.outputs.size() == 1 ||
           Reads(pass, stream_);
  }

  // Holds the pass's targets if choose(budget, pass) succeeds with the memory that they leave.
  bool TryHolding(Pass& pass, bool (*choose)(const Plan&, Index, Pass&)) {
    for (const StoreId target : pass.targets) ledger_.Hold(target);
    if (choose(plan_, ledger_.FreeMemory(), pass) && ledger_.Bundles(pass, Ends::kTargets)) {
      return true;
    }
    for (const StoreId target : pass.targets) ledger_.Release(target);
    return false;
  }

  bool TryRows(const Pass& first) {
    const std::span<Pass> later = std::span(pending_).subspan(next_);
    std::optional<RowsCandidate> candidate = FindRows(plan_, first, later, [&](Pass& pass) {
      return !Reads(pass, stream_) && TryHolding(pass, ChooseRowsBox);
    });
    if (!candidate) return false;
    for (const std::size_t member : candidate->members) later[member] = {};
    AdoptScratch(plan_, *candidate);
    Commit(std::move(candidate->pass));
    return true;
  }

  // Commits the pass, writing straight to the outputs, if `choose` succeeds for that.
  bool TryDirectly(Pass pass, bool (*choose)(const Plan&, Index, Pass&)) {
    const std::vector<Pass*> copies = RedirectToOutputs(pass, /*streaming=*/false);
    if (!TryHolding(pass, choose)) return false;
    for (Pass* copy : copies) copy->views.clear();
    Commit(std::move(pass));
    return true;
  }

  // Stores a view in row-major order, if the spill limit allows.
  bool TryRearranging(View& view) {
    if (!ledger_.MaySpill(DistinctBytes(view))) return false;
    AddCopy(Materialize(plan_, view, /*keep_broadcasts=*/true));
    return true;
  }

  void AddOrder(Pass pass) {
    if (TryRows(pass)) return;
    bool is_rearranged = false;
    for (View& view : pass.views) is_rearranged |= !InStoredOrder(view) && TryRearranging(view);
    if ((is_rearranged && TryRows(pass)) || TryDirectly(pass, ChooseWholeGroups)) return;
    if (std::holds_alternative<Sorting>(pass.order->ordering)) return AddLongSort(std::move(pass));
    TryDirectly(std::move(pass), ChooseParts);
  }

  // Sorts runs, and merges them until each group is one. The runs decide how large the temporaries
  // are, so they are chosen first, for the room that any temporaries leave.
  void AddLongSort(Pass pass) {
    const Ordering wanted = pass.order->ordering;
    const auto results = pass.targets;
    std::get<Sorting>(pass.order->ordering).gives_values = true;
    for (auto choose = ChooseParts;; choose = ChooseMerge) {
      const std::size_t count = ResultTypes(pass.order->ordering, pass.views[0].dtype).size();
      pass.targets.clear();
      while (pass.targets.size() < count) {
        pass.targets.push_back(AddTemporary(plan_, 0));
        store(pass.targets.back()).access = Access::kRandom;
      }
      choose(plan_, ledger_.RoomForBoxes(), pass);
      if (pass.order->written.count() == 1) break;
      const Index elements = pass.order->groups * pass.order->written.stored();
      for (std::size_t target = 0; target < count; ++target) {
        const StoreId id = pass.targets[target];
        store(id).size = SaturatingMultiply(elements, ElementSize(pass.target_dtype(target)));
        ledger_.Hold(id);
      }
      Pass merge = MergeOf(pass);
      const std::vector<View> read = pass.order->merged ? pass.views : std::vector<View>();
      Commit(std::exchange(pass, std::move(merge)));
      for (const View& view : read) ledger_.Release(view.pieces[0].leading().store);
    }
    pass.order->ordering = wanted;
    pass.targets = results;
    TryDirectly(std::move(pass), ChooseMerge);
  }

  void AddScan(Pass pass) {
    View& view = pass.views[0];
    const bool is_in_file = std::ranges::any_of(view.pieces, [&](const Piece& piece) {
      return store(piece.leading().store).access != Access::kMemory;
    });
    if (is_in_file && !InStoredOrder(view)) TryRearranging(view);
    if (!TryDirectly(pass, ChooseScanBox)) {
      REAXIS_CHECK(TryHolding(pass, ChooseScanBox));
      Commit(std::move(pass));
    }
  }

  // For a pass that can make any part of its result by itself.
  void AddMaker(Pass pass, void (*choose)(const Plan&, Index, Pass&)) {
    for (Pass* copy : RedirectToOutputs(pass, /*streaming=*/false)) copy->views.clear();
    if (TryOnDemand(pass, choose)) return;
    ledger_.Hold(pass.targets[0]);
    choose(plan_, ledger_.FreeMemory(), pass);
    Commit(std::move(pass));
  }

  // Leaves the work to the passes that read the result, unless storing it costs less.
  bool TryOnDemand(Pass pass, void (*choose)(const Plan&, Index, Pass&)) {
    constexpr Index kMostReadersOfWhatFits = 3;
    const StoreId result = pass.targets[0];
    if (store(result).role != Role::kTemporary) return false;
    const Index size = store(result).size;
    const bool fits = ledger_.FitsInMemory(size);
    Index& readers = pass.readers;
    for (const Pass& later : std::span(pending_).subspan(next_)) {
      if (!Reads(later, result)) continue;
      // What one gather reads more than once, a chain of them would multiply.
      if (later.gather) return false;
      // A stream's boxes cannot be shaped to read in long runs.
      if (fits && request_.sink == Access::kSequential &&
          !std::ranges::all_of(later.views, InStoredOrder)) {
        return false;
      }
      ForEachWindowOf(later, [&](const Window& window) { readers += window.store == result; });
    }
    if (readers == 0) return false;
    const bool is_small = size <= kPreferredBoxMemory && (pass.gather || readers > 1);
    if (fits && (is_small || readers > kMostReadersOfWhatFits)) return false;
    const Index budget = ledger_.FreeMemory() / 4;
    choose(plan_, budget, pass);
    const Index memory = PassMemory(plan_, pass, request_.state_bytes);
    if (memory > budget || !ledger_.FitsInMemory(memory)) return false;
    if (pass.gather && !CanGatherOnDemand(pass)) return false;
    store(result) = {Role::kOnDemand, Access::kRandom, size};
    ledger_.CommitOnDemand(std::move(pass));
    return true;
  }

  // Goes from grid to grid in one pass where the bundles fit, and otherwise through the spill.
  void AddChunkedCopy(Pass pass, bool may_use_tiles) {
    // Only runs shorter than a page cost more than a second pass over decoded data does.
    constexpr Index kShortestRun = kReadThroughGap;
    SplitAtGrids(plan_, pass);
    const StoreId target = pass.targets[0];
    ledger_.Hold(target);
    const bool fits = chunk_chooser().ChooseForCopy(pass);
    const Index run = fits ? ShortestCopyRun(plan_, pass, pass.box).bytes : 0;
    const bool is_final = store(target).role == Role::kOutput;
    if (may_use_tiles && is_final && run < kShortestRun && TryTwoPasses(pass, run)) return;
    if (fits) return Commit(std::move(pass));

    ledger_.Release(target);
    const std::vector<StoreId> regions = DecodedBy(plan_, pass);
    for (const StoreId region : regions) StoreDecoded(region, pass);
    pass.part.clear();
    if (regions.empty()) {
      // The view's axes are not those of the target's grid.
      REAXIS_CHECK(!IsVerbatim(pass.views[0]));
      AddCopy(Materialize(plan_, pass.views[0], /*keep_broadcasts=*/false));
      MergeAllAxes(pass.views[0]);
    }
    AddCopy(std::move(pass));
  }

  void AddCopy(Pass pass) {
    if (TouchesChunks(pass)) return AddChunkedCopy(std::move(pass), /*may_use_tiles=*/true);
    ledger_.Hold(pass.targets[0]);
    chooser().Choose(pass);
    const View& view = pass.views[0];
    const Index run = ShortestFileRun(plan_, pass, view);
    if (run < kShortestFileRun && view.pieces.size() == 1 && !InStoredOrder(view)) {
      ledger_.Release(pass.targets[0]);
      if (TryTwoPasses(pass, run)) return;
      ledger_.Hold(pass.targets[0]);
    }
    Commit(std::move(pass));
  }

  void AddFold(Pass pass) {
    const auto choose = [&] {
      for (const StoreId target : pass.targets) ledger_.Hold(target);
      chooser().Choose(pass);
      for (const StoreId target : pass.targets) ledger_.Release(target);
    };
    choose();
    if (!ledger_.Bundles(pass, Ends::kAll) && chunk_chooser().ChooseForFold(pass)) choose();
    // A fold cannot choose its order, so a file that is stored in another is rearranged first.
    for (View& view : pass.views) {
      const bool awkward =
          !pass.pairs && pass.part.empty() && ShortestFileRun(plan_, pass, view) < kShortestFileRun;
      if (awkward && !InStoredOrder(view) && TryRearranging(view)) choose();
    }
    const Indices& kept = pass.fold->kept_axes;
    Pass direct = pass;
    const std::vector<Pass*> copies = RedirectToOutputs(direct, /*streaming=*/false);
    for (const StoreId target : direct.targets) ledger_.Hold(target);
    chooser().Choose(direct);
    // A part of a fold by labels writes a stretch for each label.
    const bool in_order =
        direct.fold->by ? direct.fold->groups == direct.extents()
                        : IsRun(Pick(direct.fold->groups, kept), Pick(direct.extents(), kept));
    if (request_.sink != Access::kSequential || in_order) {
      for (Pass* copy : copies) copy->views.clear();
      Commit(std::move(direct));
      return;
    }
    for (const StoreId target : direct.targets) ledger_.Release(target);
    for (const StoreId target : pass.targets) ledger_.Hold(target);
    Commit(std::move(pass));
  }

  // Makes a pass write the outputs that are only copies of its results, and returns those copies.
  // A stream takes its outputs one after the other, and none while an upload is under way.
  std::vector<Pass*> RedirectToOutputs(Pass& pass, bool streaming) {
    std::vector<Pass*> copies;
    const std::vector<Index> readers = CountReaders();
    for (Pass& copy : std::span(pending_).subspan(next_)) {
      if (copy.views.empty()) continue;
      const StorePlan& output = store(copy.targets[0]);
      if (output.role != Role::kOutput || output.chunks || !IsVerbatim(copy.views[0])) continue;
      if (output.access == Access::kSequential && (streaming || output.number > 0)) continue;
      const auto result = std::ranges::find(pass.targets, copy.views[0].pieces[0].leading().store);
      if (result == pass.targets.end()) continue;
      if (store(*result).size != output.size || readers[*result] > 1) continue;
      *result = copy.targets[0];
      copies.push_back(&copy);
    }
    return copies;
  }

  // Computes while the stream arrives. A result that is itself streamed waits in a temporary.
  bool TryStreaming(const Pass& original, const View& stream) {
    Pass pass = original;
    std::vector<Pass*> copies;
    const StoreId output = pass.targets[0];
    const Index size = store(output).size;
    const bool waits = !pass.fold && store(output).access == Access::kSequential;
    if (pass.fold) copies = RedirectToOutputs(pass, /*streaming=*/true);
    if (waits) {
      if (!ledger_.FitsInMemory(size) && size > store(stream.pieces[0].leading().store).size) {
        return false;
      }
      pass.targets[0] = AddTemporary(plan_, size);
    }
    const auto targets = pass.targets;
    for (const StoreId target : targets) ledger_.Hold(target);
    if (!chooser().ChooseForStream(pass, stream) || !ledger_.Bundles(pass, Ends::kTargets)) {
      for (const StoreId target : targets) ledger_.Release(target);
      return false;
    }
    for (Pass* copy : copies) copy->views.clear();
    Commit(std::move(pass));
    if (waits) AddCopy(VerbatimCopy(targets[0], output, size));
    return true;
  }

  // The first pass reads slabs in stored order and spills each, rearranged, as one tile. The second
  // reads a long run from every tile for each box of the result. Done only where those runs are
  // much longer than `one_pass_run`.
  bool TryTwoPasses(const Pass& pass, Index one_pass_run) {
    const Indices order = chunk_chooser().TileOrder(pass);
    View view = pass.views[0];
    PickAxes(view, order);
    const Index size = store(pass.targets[0]).size;
    if (!ledger_.MaySpill(size)) return false;
    const StoreId tiles = AddTemporary(plan_, size);
    store(tiles).access = Access::kRandom;

    Pass first{.views = {view}, .targets = {tiles}, .tiled = true};
    const auto slab = static_cast<Index>(std::sqrt(static_cast<double>(size) * kWantedTileRun));
    const Access source = store(view.pieces[0].leading().store).access;
    const bool snaps =
        source != Access::kSequential && (view.pieces.size() > 1 || TouchesChunks(first));
    if (!(snaps ? chunk_chooser().ChooseTiles(first, slab) : chooser().ChooseSlabs(first, slab))) {
      return false;
    }
    const BoxGrid grid(Box::Whole(view.extents), first.box, first.box_order);
    const Index slab_bytes = DataBytes({view.dtype, first.box});
    const Index piece_bytes = DescriptionBytes(View::Dense(tiles, view.dtype, view.extents));
    if (grid.size() > tile_bytes_left_ / piece_bytes) return false;
    if (slab_bytes / grid.size() < 2 * one_pass_run) return false;

    tile_bytes_left_ -= grid.size() * piece_bytes;
    Pass second{.views = {{view.dtype, view.extents}}, .targets = pass.targets};
    second.views[0].pieces.reserve(grid.size());
    Index offset = 0;
    for (Index tile = 0; tile < grid.size(); ++tile) {
      const Box box = grid[tile];
      const Indices strides = DenseStrides(box.extents, ElementSize(view.dtype));
      second.views[0].pieces.push_back({box, {{tiles, view.dtype, offset, strides}}});
      offset += DataBytes({view.dtype, box.extents});
    }
    Indices inverse = order;
    for (DimensionIndex axis = 0; axis < Rank(order); ++axis) inverse[order[axis]] = axis;
    PickAxes(second.views[0], inverse);
    ledger_.HoldAsItIs(tiles);
    Commit(std::move(first));
    if (TouchesChunks(second)) {
      AddChunkedCopy(std::move(second), /*may_use_tiles=*/false);
      return true;
    }
    ledger_.Hold(second.targets[0]);
    chooser().Choose(second);
    Commit(std::move(second));
    return true;
  }

  const PlanRequest& request_;
  Plan& plan_;
  Ledger ledger_;
  std::vector<Pass> pending_;  // One without views has been dropped.
  std::size_t next_ = 0;
  Index tile_bytes_left_ = kMostTileBytes;
  StoreId stream_ = -1;  // The input that may be used as it arrives.
};

}  // namespace

absl::Status Schedule(const PlanRequest& request, Plan& plan) {
  plan.cost.plan_bytes = std::ssize(plan.stores) * Index{sizeof(StorePlan)};
  for (const StorePlan& store : plan.stores) plan.cost.plan_bytes += std::ssize(store.bytes);
  REAXIS_RETURN_IF_ERROR(Scheduler(request, plan).Run());
  for (const OutputSpec& output : plan.outputs) {
    plan.cost.output_bytes = SaturatingAdd(plan.cost.output_bytes, DataBytes(output.spec));
  }
  if (plan.cost.spill_bytes > request.limits.spill) {
    return absl::ResourceExhaustedError(
        Cat("within a memory limit of ", FormatBytes(request.limits.memory), " this job spills ",
            FormatBytes(plan.cost.spill_bytes), ", which is above the spill limit of ",
            FormatBytes(request.limits.spill), "; raise --spill-limit or --memory-limit"));
  }
  return absl::OkStatus();
}

}  // namespace reaxis
