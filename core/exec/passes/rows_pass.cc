// The passes that bring whole groups into cache, and run several stages on them there.
#include <algorithm>
#include <map>
#include <utility>

#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/exec/tiles/stage_runner.h"
#include "core/plan/boxes/rows.h"
#include "core/plan/cost.h"

namespace reaxis {
namespace {

// Consecutive groups.
struct GroupRange {
  GroupRange(const RowsPlan& rows, const Box& run)
      : first(Dot(run.origin, DenseStrides(rows.groups, 1))), count(ElementCount(run.extents)) {}

  Box In(const GroupedShape& shape) const { return shape.Part(first, count); }

  Index first;
  Index count;
};

// One stage's part of a box. The data of scratch is null, since each thread has its own.
struct StageBox {
  StageTile places;
  Indices read_origin;
  absl::InlinedVector<Indices, 1> written_origins;
};

// Runs all the stages on one tile after another. Belongs to one thread.
class TileSweeper {
 public:
  TileSweeper(const Plan& plan, const RowsPlan& rows, std::span<const StageBox> boxes)
      : plan_(plan), rows_(rows), boxes_(boxes) {
    for (const StageBox& box : boxes) tiles_.push_back(box.places);
  }

  void Sweep(GroupRange groups, GroupRange next) {
    auto& runners = runners_[groups.count];
    for (std::size_t number = 0; number < tiles_.size(); ++number) {
      const Pass& pass = rows_.stages[number].pass;
      const StageTile& tile = Place(number, groups, next);
      if (runners.size() == number) {
        runners.push_back(pass.is<FoldPlan>()    ? MakeFoldStage(pass, tile)
                          : pass.is<OrderPlan>() ? MakeOrderStage(pass, tile, workspace_)
                                                 : MakeCopyStage(tile));
      }
      runners[number]->Run(tile);
    }
  }

 private:
  const StageTile& Place(std::size_t number, GroupRange groups, GroupRange next) {
    const Stage& stage = rows_.stages[number];
    const StageBox& box = boxes_[number];
    StageTile& tile = tiles_[number];
    Box part = groups.In(stage.read);
    tile.ahead = next.In(stage.read).origin;
    for (DimensionIndex axis = 0; axis < Rank(part.origin); ++axis) {
      tile.ahead[axis] -= part.origin[axis];
      part.origin[axis] -= box.read_origin[axis];
    }
    tile.extents = std::move(part.extents);
    for (std::size_t view = 0; view < tile.sources.size(); ++view) {
      const auto& planned = stage.pass.views[view].pieces[0].windows;
      for (std::size_t window = 0; window < planned.size(); ++window) {
        const LoadedWindow& whole = box.places.sources[view].windows[window];
        tile.sources[view].windows[window].data =
            whole.data == nullptr ? ScratchOf(planned[window].store) : whole.At(part.origin);
      }
    }
    for (std::size_t target = 0; target < tile.destinations.size(); ++target) {
      const auto& [data, strides, mode] = box.places.destinations[target];
      tile.destinations[target].data =
          data == nullptr ? ScratchOf(stage.pass.targets[target])
                          : data + (Dot(groups.In(stage.written[target]).origin, strides) -
                                    Dot(box.written_origins[target], strides));
    }
    return tile;
  }

  std::byte* ScratchOf(StoreId id) { return scratch_[id].Room(plan_.stores[id].size); }

  const Plan& plan_;
  const RowsPlan& rows_;
  std::span<const StageBox> boxes_;
  std::vector<StageTile> tiles_;
  std::map<StoreId, Scratch> scratch_;
  Scratch workspace_;
  // By the number of groups, which is smaller for the tiles at an edge.
  std::map<Index, std::vector<std::unique_ptr<StageRunner>>> runners_;
};

class RowsBoxRunner {
 public:
  RowsBoxRunner(const Pass& pass, const Box& box, const PassContext& context)
      : pass_(pass), rows_(pass.rows()), box_(box), groups_(rows_, box), context_(context) {}

  absl::Status Run() {
    std::vector<StageBox> boxes;
    for (const Stage& stage : rows_.stages) {
      REAXIS_ASSIGN_OR_RETURN(boxes.emplace_back(), Prepare(stage));
    }
    const BoxGrid tiles(box_, rows_.tile);
    const Index work = WorkInBytes(pass_, groups_.count);
    REAXIS_RETURN_IF_ERROR(context_.runner.Share(tiles.size(), work, [&](TaskQueue& queue) {
      TileSweeper sweeper(context_.plan, rows_, boxes);
      while (const auto claim = queue.Claim()) {
        for (Index tile = claim->first; tile < claim->end; ++tile) {
          sweeper.Sweep({rows_, tiles[tile]}, {rows_, tiles[std::min(tile + 1, claim->end - 1)]});
        }
      }
    }));
    for (const PendingBox& each : pending_) REAXIS_RETURN_IF_ERROR(context_.stores.FinishBox(each));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<StageBox> Prepare(const Stage& stage) {
    const Box part = groups_.In(stage.read);
    StageBox box{.read_origin = part.origin};
    for (const View& view : stage.pass.views) {
      LoadedPiece& loaded = box.places.sources.emplace_back();
      loaded.program = view.pieces[0].program;
      for (const Window& window : view.pieces[0].windows) {
        REAXIS_ASSIGN_OR_RETURN(loaded.windows.emplace_back(), Load(window, part));
        loaded.windows.back().is_cached = true;
      }
    }
    for (std::size_t target = 0; target < stage.written.size(); ++target) {
      REAXIS_ASSIGN_OR_RETURN(box.places.destinations.emplace_back(), FindPlace(stage, target));
      box.written_origins.push_back(groups_.In(stage.written[target]).origin);
    }
    return box;
  }

  absl::StatusOr<LoadedWindow> Load(const Window& window, const Box& part) {
    const StorePlan& store = context_.plan.stores[window.store];
    if (store.role == StorePlan::Role::kScratch) {
      return LoadedWindow{.dtype = window.dtype, .strides = window.strides, .is_reused = true};
    }
    const auto load = [&] { return context_.stores.LoadWindow(window, part.origin, part.extents); };
    if (store.access == Access::kMemory || store.chunks) return load();
    const StoreRead wanted(window, part);
    for (const auto& [read, loaded] : loaded_) {
      if (!read.HasSameBytes(wanted)) continue;
      return LoadedWindow{loaded.data - read.runs.buffer_start + wanted.runs.buffer_start,
                          window.dtype, wanted.runs.buffer_strides};
    }
    REAXIS_ASSIGN_OR_RETURN(const LoadedWindow loaded, load());
    return loaded_.emplace_back(wanted, loaded).second;
  }

  absl::StatusOr<Destination> FindPlace(const Stage& stage, std::size_t target) {
    const StoreId id = stage.pass.targets[target];
    const GroupedShape& shape = stage.written[target];
    const DType dtype = stage.pass.target_dtype(target);
    if (context_.plan.stores[id].role == StorePlan::Role::kScratch) {
      const Shape tile = shape.Part(0, ElementCount(rows_.tile)).extents;
      return Destination{nullptr, DenseStrides(tile, ElementSize(dtype)), WriteMode::kCached};
    }
    REAXIS_ASSIGN_OR_RETURN(
        pending_.emplace_back(),
        context_.stores.StartBox(id, {dtype, shape.extents}, groups_.In(shape)));
    return pending_.back().place;
  }

  const Pass& pass_;
  const RowsPlan& rows_;
  const Box& box_;
  const GroupRange groups_;
  const PassContext& context_;
  std::vector<std::pair<StoreRead, LoadedWindow>> loaded_;
  std::vector<PendingBox> pending_;
};

}  // namespace

absl::Status RunRowsPass(const Pass& pass, const PassContext& context) {
  const BoxGrid boxes(Box::Whole(pass.extents()), pass.box);
  for (Index number = 0; number < boxes.size(); ++number) {
    REAXIS_RETURN_IF_ERROR(RowsBoxRunner(pass, boxes[number], context).Run());
    context.progress(static_cast<double>(number + 1) / boxes.size());
  }
  return absl::OkStatus();
}

}  // namespace reaxis
