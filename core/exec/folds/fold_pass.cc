// The passes that reduce: their boxes, and how the tiles and blocks of a box are shared out.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/exec/folds/fold_box.h"
#include "core/exec/folds/tile_folder.h"
#include "core/exec/passes.h"
#include "core/exec/tiles/stage_runner.h"
#include "core/plan/boxes/footprint.h"

namespace reaxis {
namespace {

// The states of finished blocks that may wait to be merged.
constexpr Index kWaveBytes = 1 << 20;

// What folding this many elements costs, as TaskRunner::Share counts.
Index Work(Index elements) { return SaturatingMultiply(elements, 4); }

void FoldInTurn(const FoldBox& box, Index begin, Index end, TileFolder& folder,
                TaskRunner& runner) {
  const Index block = box.block;
  for (Index done = 0; begin < end && (done++ == 0 || !runner.Interrupted());) {
    const Index stop = begin + std::min(block - begin % block, end - begin);
    if (const auto state = folder.FoldBlock(begin, stop)) folder.AddBlock(*state, begin);
    begin = stop;
  }
}

absl::Status ShareTiles(const FoldBox& box, const BoxGrid& tiles, TaskRunner& runner) {
  return runner.Share(tiles.size(), Work(ElementCount(box.extents)), [&](TaskQueue& queue) {
    TileFolder folder(box);
    queue.ForEach([&](Index number) {
      folder.Visit(tiles[number]);
      if (folder.TryFoldWhole()) return;
      folder.BeginTotal();
      FoldInTurn(box, box.first, box.end, folder, runner);
      folder.EndTotal();
    });
  });
}

// For long groups: threads fold a wave of blocks in any order, and then this one merges them.
absl::Status ShareBlocks(const FoldBox& box, const Box& tile, TaskRunner& runner) {
  const Index block = box.block;
  TileFolder merger(box);
  merger.Visit(tile);
  const Index stride = (merger.groups() + kStatePadding) * State::kWidestField;
  const Index slot_size = box.fields * stride;
  const Index wave =
      std::min(box.WholeBlocks(), std::max<Index>(kWaveBytes / slot_size, 2 * runner.threads()));
  Scratch memory;
  std::byte* slots = memory.Room(wave * slot_size);
  const auto slot = [&](Index number) { return State{slots + number * slot_size, stride}; };

  merger.BeginTotal();
  Index begin = RoundUp(box.first, block);
  FoldInTurn(box, box.first, begin, merger, runner);
  while (box.end - begin >= block) {
    const Index blocks = std::min(wave, (box.end - begin) / block);
    REAXIS_RETURN_IF_ERROR(runner.Share(
        blocks, Work(blocks * block * ElementCount(tile.extents)), [&](TaskQueue& queue) {
          TileFolder folder(box);
          folder.Visit(tile);
          queue.ForEach([&](Index number) {
            const Index start = begin + number * block;
            folder.CopyGroups(*folder.FoldBlock(start, start + block), slot(number));
          });
        }));
    for (Index number = 0; number < blocks; ++number) {
      merger.AddBlock(slot(number), begin + number * block);
    }
    begin += blocks * block;
  }
  FoldInTurn(box, begin, box.end, merger, runner);
  merger.EndTotal();
  return absl::OkStatus();
}

absl::Status FoldOneBox(const FoldBox& box, TaskRunner& runner) {
  const BoxGrid tiles = box.Tiles();
  // Sharing tiles needs no waiting, but one tile's blocks should not keep a thread for long.
  const Index blocks = box.WholeBlocks();
  if (blocks < 2 ||
      (blocks < 64 && tiles.size() >= std::min<Index>(blocks, 8 * runner.threads()))) {
    return ShareTiles(box, tiles, runner);
  }
  for (Index number = 0; number < tiles.size(); ++number) {
    REAXIS_RETURN_IF_ERROR(ShareBlocks(box, tiles[number], runner));
  }
  return absl::OkStatus();
}

class FoldPassRunner {
 public:
  FoldPassRunner(const Pass& pass, const PassContext& context)
      : pass_(pass),
        fold_(pass.fold()),
        context_(context),
        reducers_(FindReducers(fold_, ElementCount(Pick(pass.extents(), fold_.folded_axes)))),
        kept_extents_(Pick(pass.extents(), fold_.kept_axes)) {}

  absl::Status Run() {
    const BoxGrid parts(Box::Whole(pass_.extents()), fold_.groups);
    if (const Index states = CarriedStates(pass_); states > 0) {
      REAXIS_ASSIGN_OR_RETURN(carried_, context_.stores.Allocate(states * FoldStateBytes(fold_)));
    }
    for (Index part = 0; part < parts.size(); ++part) {
      REAXIS_RETURN_IF_ERROR(RunPart(parts[part]));
    }
    return absl::OkStatus();
  }

 private:
  // Finishes the groups that are in progress together.
  absl::Status RunPart(const Box& part) {
    RunStores& stores = context_.stores;
    const Box kept{Pick(part.origin, fold_.kept_axes), Pick(part.extents, fold_.kept_axes)};
    FoldGroups groups{.box = part, .count = ElementCount(kept.extents), .carried = carried_.data()};
    absl::InlinedVector<PendingBox, 2> results;
    Index output_bytes = 0;
    for (std::size_t result = 0; result < pass_.targets.size(); ++result) {
      const DType dtype = fold_.results[result].dtype;
      REAXIS_ASSIGN_OR_RETURN(
          results.emplace_back(),
          stores.StartBox(pass_.targets[result], {dtype, kept_extents_}, kept, /*dense=*/true));
      groups.outputs.push_back(results.back().place.data);
      output_bytes += groups.count * ElementSize(dtype);
    }
    groups.mode = WriteModeFor(output_bytes);

    const BoxGrid boxes(part, pass_.box);
    for (Index number = 0; number < boxes.size(); ++number) {
      REAXIS_RETURN_IF_ERROR(RunBox(groups, boxes[number]));
    }
    for (const PendingBox& result : results) REAXIS_RETURN_IF_ERROR(stores.FinishBox(result));
    return absl::OkStatus();
  }

  absl::Status RunBox(const FoldGroups& groups, const Box& box) {
    std::vector<LoadedPiece> sources;
    for (const View& view : pass_.views) {
      REAXIS_ASSIGN_OR_RETURN(sources.emplace_back(), LoadView(view, box, context_));
    }
    TaskRunner& runner = context_.runner;
    REAXIS_RETURN_IF_ERROR(FoldOneBox(
        FoldBox(pass_, reducers_, groups, box, std::move(sources), runner.threads()), runner));
    done_ += ElementCount(box.extents);
    context_.progress(static_cast<double>(done_) / ElementCount(pass_.extents()));
    return runner.Check();
  }

  const Pass& pass_;
  const FoldPlan& fold_;
  const PassContext& context_;

  const Reducers reducers_;
  const Shape kept_extents_;
  Buffer carried_;
  Index done_ = 0;
};

// Folds whole groups on the calling thread.
class FoldStage : public StageRunner {
 public:
  FoldStage(const Pass& pass, const StageTile& tile)
      : reducers_(
            FindReducers(pass.fold(), ElementCount(Pick(pass.extents(), pass.fold().folded_axes)))),
        groups_{.box = Box::Whole(tile.extents),
                .count = ElementCount(Pick(tile.extents, pass.fold().kept_axes))},
        box_(pass, reducers_, groups_, groups_.box, tile.sources, /*threads=*/1),
        folder_(box_) {
    const BoxGrid parts = box_.Tiles();
    for (Index part = 0; part < parts.size(); ++part) parts_.push_back(parts[part]);
  }

  void Run(const StageTile& tile) override {
    for (std::size_t view = 0; view < tile.sources.size(); ++view) {
      box_.sources[view].PointAt(tile.sources[view]);
    }
    groups_.outputs.clear();
    for (const Destination& each : tile.destinations) groups_.outputs.push_back(each.data);
    const Index block = box_.block;
    for (const Box& part : parts_) {
      folder_.Visit(part);
      if (folder_.TryFoldWhole()) continue;
      folder_.BeginTotal();
      for (Index begin = 0; begin < box_.end; begin += block) {
        folder_.AddBlock(*folder_.FoldBlock(begin, std::min(begin + block, box_.end)), begin);
      }
      folder_.EndTotal();
    }
  }

 private:
  const Reducers reducers_;
  FoldGroups groups_;
  FoldBox box_;
  TileFolder folder_;
  std::vector<Box> parts_;
};

}  // namespace

std::unique_ptr<StageRunner> MakeFoldStage(const Pass& pass, const StageTile& tile) {
  return std::make_unique<FoldStage>(pass, tile);
}

Reducers FindReducers(const FoldPlan& fold, Index group_size) {
  Reducers reducers;
  for (const Fold::Result& result : fold.results) {
    reducers.push_back(FindReducer({.op = result.op,
                                    .dtype = fold.dtype,
                                    .result = result.dtype,
                                    .group_size = group_size,
                                    .masked = fold.masked || fold.skip_nan || fold.by,
                                    .all_pairs = fold.order.kind == FoldOrder::Kind::kPairs,
                                    .ddof = fold.ddof}));
  }
  return reducers;
}

Index FoldStateBytes(const FoldPlan& fold) {
  // A reducer has one form for the largest groups, and may have another for all the rest.
  Index most = 0;
  for (const Index group_size : {Index{1}, kMaxIndex}) {
    Index fields = 0;
    for (const Reducer& reducer : FindReducers(fold, group_size)) fields += reducer.fields;
    most = std::max(most, fields);
  }
  return most * State::kWidestField;
}

absl::Status RunFoldPass(const Pass& pass, const PassContext& context) {
  return FoldPassRunner(pass, context).Run();
}

}  // namespace reaxis
