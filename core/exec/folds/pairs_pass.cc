// The passes that score all pairs of whole vectors, and write the scores or keep the best of them.
#include <optional>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/exec/folds/best_scores.h"
#include "core/exec/folds/pair_scorer.h"
#include "core/exec/passes.h"
#include "core/exec/tiles/tile_reader.h"
#include "core/plan/boxes/pairs.h"
#include "core/plan/cost.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// The dtype in which scores are ranked. Exact ones need not be widened until the few best are left.
DType RankedDType(const Pass& pass) {
  const View& ranked = pass.views.back();
  const bool is_narrow = pass.pairs().is_product && !IsFloat(ranked.dtype) && !Computes(ranked);
  return is_narrow ? DType::kInt32 : ranked.dtype;
}

// Takes one tile after another from its vectors to where its scores go. Belongs to one thread.
class TileScorer {
 public:
  explicit TileScorer(const PairsBox& box) : box_(box), scorer_(MakePairScorer(box)) {}

  // `destination` has the strides of the pass's axes.
  void Write(const Box& tile, const Destination& destination) {
    const DType dtype = box_.pass.target_dtype(0);
    const Indices& axes = box_.score_axes;
    writer_.Scatter(Pick(tile.extents, axes), ElementSize(dtype), Score(tile, dtype),
                    destination.data + Dot(tile.origin, destination.strides),
                    Pick(destination.strides, axes), destination.mode);
  }

  // What topk would read, as RankedDType.
  const std::byte* Rank(const Box& tile) {
    if (box_.sources.back().program.empty()) return Score(tile, RankedDType(box_.pass));
    const Box whole = Box::Whole(Pick(tile.extents, box_.score_axes));
    const std::byte* scores = Score(tile, box_.pass.fold().results[0].dtype);
    const bool is_new = !reader_ || whole.extents != ranked_extents_;
    if (is_new) {
      reader_.reset();
      ranked_ = box_.sources.back();
      ranked_.PickAxes(box_.score_axes);
      ranked_extents_ = whole.extents;
    }
    for (std::size_t number = 0; number < ranked_.windows.size(); ++number) {
      const LoadedWindow& loaded = box_.sources.back().windows[number];
      LoadedWindow& window = ranked_.windows[number];
      window.data = loaded.data == nullptr ? scores : loaded.At(tile.origin);
      if (loaded.data == nullptr) {
        window.strides = DenseStrides(whole.extents, ElementSize(window.dtype));
      }
    }
    if (is_new) reader_.emplace(ranked_);
    return reader_->Read(whole);
  }

 private:
  const std::byte* Score(const Box& tile, DType dtype) {
    const Scores scores = scorer_->Score(tile);
    if (scores.dtype == dtype) return scores.data;
    if (!cast_) cast_.emplace(scores.dtype, dtype);
    const Index count = ElementCount(Pick(tile.extents, box_.score_axes));
    std::byte* cast = cast_memory_.Room(count * ElementSize(dtype));
    (*cast_)(scores.data, cast, count);
    return cast;
  }

  const PairsBox& box_;
  const std::unique_ptr<PairScorer> scorer_;
  std::optional<Converter> cast_;
  Scratch cast_memory_;
  TileCopier writer_;
  LoadedPiece ranked_;
  Shape ranked_extents_;
  std::optional<TileReader> reader_;
};

class PairsPassRunner {
 public:
  PairsPassRunner(const Pass& pass, const PassContext& context)
      : pass_(pass),
        pairs_(pass.pairs()),
        context_(context),
        stores_(context.stores),
        staying_(StayingSide(pairs_)) {}

  absl::Status Run() {
    Shape band = pass_.box;
    for (const Index axis : pairs_.sides[1 - staying_]) band[axis] = pass_.extents()[axis];
    const BoxGrid bands(Box::Whole(pass_.extents()), band);
    for (Index number = 0; number < bands.size(); ++number) {
      REAXIS_RETURN_IF_ERROR(pairs_.best ? Search(bands[number]) : WriteScores(bands[number]));
    }
    return absl::OkStatus();
  }

 private:
  // The number of the box's first vector among all those of the side.
  Index FirstVector(const Indices& origin, int side) const {
    const Indices& axes = pairs_.sides[side];
    return Dot(Pick(origin, axes), DenseStrides(Pick(pass_.extents(), axes), 1));
  }
  Index Vectors(const Box& box, int side) const {
    return ElementCount(Pick(box.extents, pairs_.sides[side]));
  }

  // What is loaded serves any vectors of the other side.
  absl::StatusOr<LoadedPiece> LoadSide(int side, Box box) const {
    const Indices& others = pairs_.sides[1 - side];
    for (const Index axis : others) box.extents[axis] = 1;
    REAXIS_ASSIGN_OR_RETURN(LoadedPiece loaded, LoadView(pass_.views[side], box, context_));
    for (LoadedWindow& window : loaded.windows) {
      for (const Index axis : others) window.strides[axis] = 0;
    }
    return loaded;
  }

  // The data of the scores is null, since each thread has its own.
  absl::StatusOr<LoadedPiece> LoadRanked(const Box& box) const {
    const Piece& piece = pass_.views.back().pieces[0];
    LoadedPiece loaded{.program = piece.program};
    for (const Window& window : piece.windows) {
      LoadedWindow& each = loaded.windows.emplace_back(
          LoadedWindow{.dtype = window.dtype, .strides = window.strides, .is_reused = true});
      if (window.store == pairs_.best->scores) continue;
      REAXIS_ASSIGN_OR_RETURN(each, stores_.LoadWindow(window, box.origin, box.extents));
    }
    return loaded;
  }

  // Calls visit(box, loaded) for each box of a band, in which one side's vectors stay the same.
  template <typename Visit>
  absl::Status ForEachBox(const Box& band, Visit visit) {
    REAXIS_ASSIGN_OR_RETURN(const LoadedPiece staying, LoadSide(staying_, band));
    const BoxGrid boxes(band, pass_.box);
    for (Index number = 0; number < boxes.size(); ++number) {
      const Box box = boxes[number];
      std::vector<LoadedPiece> sources(2, staying);
      REAXIS_ASSIGN_OR_RETURN(sources[1 - staying_], LoadSide(1 - staying_, box));
      if (pairs_.best) {
        REAXIS_ASSIGN_OR_RETURN(sources.emplace_back(), LoadRanked(box));
      }
      REAXIS_RETURN_IF_ERROR(
          visit(box, PairsBox(pass_, box.extents, std::move(sources), context_.runner.threads())));
      done_ += ElementCount(box.extents);
      context_.progress(static_cast<double>(done_) / ElementCount(pass_.extents()));
      REAXIS_RETURN_IF_ERROR(context_.runner.Check());
    }
    return absl::OkStatus();
  }

  // Calls visit(scorer, workspace, tile) for each tile, on any thread.
  template <typename Visit>
  absl::Status ShareTiles(const Box& box, const PairsBox& loaded, Visit visit) {
    const Index boxes = ElementCount(pass_.extents()) / ElementCount(box.extents);
    const Index work = SaturatingMultiply(WorkOf(pass_) / boxes, 4);
    return context_.runner.Share(loaded.tiles.size(), work, [&](TaskQueue& queue) {
      TileScorer scorer(loaded);
      BestScores::Workspace workspace;
      queue.ForEach([&](Index tile) { visit(scorer, workspace, loaded.tiles[tile]); });
    });
  }

  absl::Status Fill(std::size_t target, const Shape& whole, const Box& box,
                    absl::FunctionRef<absl::Status(const Destination&)> fill) const {
    return stores_.FillBox(pass_.targets[target], {pass_.target_dtype(target), whole}, box, fill);
  }

  absl::Status WriteScores(const Box& band) {
    return ForEachBox(band, [&](const Box& box, const PairsBox& loaded) -> absl::Status {
      Shape whole = pass_.extents();
      Box scores = box;
      for (const Index axis : pass_.fold().folded_axes) whole[axis] = scores.extents[axis] = 1;
      return Fill(0, whole, scores, [&](const Destination& destination) {
        return ShareTiles(box, loaded, [&](TileScorer& scorer, auto&, const Box& tile) {
          scorer.Write(tile, destination);
        });
      });
    });
  }

  // Each vector that stays is a group, and the vectors that go by are its indices.
  absl::Status Search(const Box& band) {
    const BestPlan& plan = *pairs_.best;
    const Index groups = Vectors(band, staying_);
    REAXIS_ASSIGN_OR_RETURN(const Buffer memory,
                            stores_.Allocate(groups * plan.keep * BestPlan::kBytesForEach));
    BestScores best(plan, RankedDType(pass_), groups, memory.data());
    REAXIS_RETURN_IF_ERROR(ForEachBox(band, [&](const Box& box, const PairsBox& loaded) {
      const Index first_index = FirstVector(box.origin, plan.side);
      return ShareTiles(box, loaded, [&](TileScorer& scorer, auto& workspace, const Box& tile) {
        best.Offer({.data = scorer.Rank(tile),
                    .has_row_for_each_group = loaded.row_side == staying_,
                    .first_group = FirstVector(tile.origin, staying_),
                    .groups = Vectors(tile, staying_),
                    .first_index = first_index + FirstVector(tile.origin, plan.side),
                    .indices = Vectors(tile, plan.side)},
                   workspace);
      });
    }));
    return WriteBest(best, {{FirstVector(band.origin, staying_), 0}, {groups, plan.keep}});
  }

  absl::Status WriteBest(BestScores& best, const Box& box) {
    const Shape whole = {Vectors(Box::Whole(pass_.extents()), staying_), box.extents[1]};
    const auto finish = [&](const Destination& values, const Destination& indices) {
      const Index work = ElementCount(box.extents) * 4 * BestPlan::kBytesForEach;
      return context_.runner.Share(box.extents[0], work, [&](TaskQueue& queue) {
        queue.ForEach([&](Index group) {
          best.Finish(group, values.strides[1], values.data + group * values.strides[0],
                      indices.data + group * indices.strides[0]);
        });
      });
    };
    // The inner one is written first, and a stream wants the values before the indices.
    return Fill(1, whole, box, [&](const Destination& indices) {
      return Fill(0, whole, box,
                  [&](const Destination& values) { return finish(values, indices); });
    });
  }

  const Pass& pass_;
  const PairsPlan& pairs_;
  const PassContext& context_;
  RunStores& stores_;
  const int staying_;
  Index done_ = 0;
};

}  // namespace

absl::Status RunPairsPass(const Pass& pass, const PassContext& context) {
  return PairsPassRunner(pass, context).Run();
}

}  // namespace reaxis
