#include "core/exec/folds/pair_scorer.h"

#include <algorithm>
#include <utility>

#include "core/exec/tiles/scratch.h"
#include "core/exec/tiles/stage_runner.h"
#include "core/exec/tiles/tile_reader.h"
#include "core/kernels/element/converter.h"
#include "core/kernels/pairs/products.h"
#include "core/plan/boxes/pairs.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// The packed queries stay in L2 while the corpus goes by.
constexpr Index kPackedBytes = 256 << 10;
// The scores of a tile are still in L1 when they are used.
constexpr Index kTileScores = 8192;
// The corpus of one tile, where it is read in place and where it has to be gathered or cast first.
constexpr Index kDirectTileBytes = 1 << 20;
constexpr Index kGatheredTileBytes = 128 << 10;
// The side of a tile that hides what a fold spends on packing it.
constexpr Index kFoldSide = 240;
// A run can be interrupted only between tiles, and these take some tens of milliseconds.
constexpr Index kMostTileProducts = 1 << 29;

Indices Concatenated(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Index VectorsOf(const Pass& pass, const Shape& extents, int side) {
  return ElementCount(Pick(extents, pass.pairs().sides[side]));
}

DType ProductInput(const FoldPlan& fold) {
  return IsFloat(fold.dtype) ? DType::kFloat32 : fold.dtype;
}

Index VectorBytes(const Pass& pass) {
  return ElementCount(Pick(pass.extents(), pass.fold().folded_axes)) *
         ElementSize(ProductInput(pass.fold()));
}

int RowSide(const Pass& pass) {
  const Shape& extents = pass.extents();
  return pass.pairs().is_product && VectorsOf(pass, extents, 1) > VectorsOf(pass, extents, 0);
}

Shape ChoosePairsTile(const Pass& pass, Shape tile, const LoadedPiece& corpus, int threads) {
  constexpr Index kRows = ProductKernel::kCorpusMultiple;
  constexpr Index kColumns = ProductKernel::kQueryMultiple;
  const int side = RowSide(pass);
  const Index all_rows = VectorsOf(pass, tile, side);
  const Index all_columns = VectorsOf(pass, tile, 1 - side);
  Index rows = kFoldSide * std::clamp<Index>(32 / all_columns, 1, 4);
  Index columns = kFoldSide * std::clamp<Index>(32 / all_rows, 1, 4);
  if (pass.pairs().is_product) {
    const Index bytes = VectorBytes(pass);
    const Window& stored = pass.views[side].pieces[0].leading();
    const bool is_direct =
        corpus.program.empty() && corpus.dtype() == ProductInput(pass.fold()) &&
        stored.strides[pass.fold().folded_axes.back()] == ElementSize(stored.dtype);
    columns = std::clamp<Index>(kPackedBytes / bytes / kColumns, 1, 8) * kColumns;
    rows = std::clamp<Index>(kTileScores / std::min(columns, all_columns), 4 * kRows, 1024);
    rows =
        RoundUp(std::min(rows, (is_direct ? kDirectTileBytes : kGatheredTileBytes) / bytes), kRows);
  }
  const Index length = ElementCount(Pick(tile, pass.fold().folded_axes));
  while (std::min(rows, all_rows) * std::min(columns, all_columns) * length > kMostTileProducts &&
         std::max(rows, columns) > kRows) {
    Index& larger = rows > columns ? rows : columns;
    larger = RoundUp(larger / 2, kRows);
  }
  while (rows > kRows && CeilDiv(all_rows, rows) * CeilDiv(all_columns, columns) < threads) {
    rows = RoundUp(rows / 2, kRows);
  }
  CutToRun(tile, pass.pairs().sides[side], rows);
  CutToRun(tile, pass.pairs().sides[1 - side], columns);
  return tile;
}

// Gives the vectors of one side as the product kernels take them.
class VectorReader {
 public:
  VectorReader(const PairsBox& box, int side)
      : axes_(Concatenated(box.Axes(side), box.pass.fold().folded_axes)),
        piece_(WithAxes(box.sources[side], axes_)),
        reader_(piece_),
        dtype_(ProductInput(box.pass.fold())),
        bytes_(VectorBytes(box.pass)),
        cast_(piece_.dtype(), dtype_) {}

  Box PartOf(const Box& tile) const {
    return {Pick(tile.origin, axes_), Pick(tile.extents, axes_)};
  }

  // Valid until the next call.
  Vectors Read(const Box& part) {
    const Index width = ElementSize(dtype_);
    const Index elements = ElementCount(part.extents);
    const Index count = elements * width / bytes_;
    if (piece_.dtype() != dtype_) {
      std::byte* cast = memory_.Room(elements * width);
      cast_(reader_.Read(part), cast, elements);
      return {cast, count, bytes_};
    }
    if (piece_.program.empty()) {
      const LoadedWindow& window = piece_.leading();
      const LoopNest nest =
          SimplifyLoops(part.extents, window.strides, DenseStrides(part.extents, width), width);
      if (nest.loops.size() == 1 && nest.width == bytes_) {
        return {window.At(part.origin), count, nest.loops[0].source_stride};
      }
    }
    return {reader_.Read(part), count, bytes_};
  }

 private:
  static LoadedPiece WithAxes(LoadedPiece piece, const Indices& axes) {
    piece.PickAxes(axes);
    return piece;
  }

  const Indices axes_;
  const LoadedPiece piece_;
  TileReader reader_;
  const DType dtype_;
  const Index bytes_;
  const Converter cast_;
  Scratch memory_;
};

Product ProductOf(const FoldPlan& fold) {
  if (fold.results[0].op == FoldOp(CompareOp::kBitHamming)) return Product::kDifferingBits;
  if (IsFloat(fold.dtype)) return Product::kFloat32;
  return fold.dtype == DType::kInt8 ? Product::kInt8 : Product::kUint8;
}

class ProductScorer : public PairScorer {
 public:
  explicit ProductScorer(const PairsBox& box)
      : corpus_(box, box.row_side),
        queries_(box, 1 - box.row_side),
        dtype_(IsFloat(box.pass.fold().dtype) ? DType::kFloat32 : DType::kInt32),
        kernel_(FindProductKernel({ProductOf(box.pass.fold()), VectorBytes(box.pass),
                                   VectorsOf(box.pass, box.pass.extents(), 1 - box.row_side)})),
        call_{.bytes = VectorBytes(box.pass), .scratch = scratch_.Room(kernel_.ScratchBytes())} {}

  Scores Score(const Box& tile) override {
    if (Box part = queries_.PartOf(tile); part.origin != packed_origin_) {
      const Vectors queries = queries_.Read(part);
      std::byte* packed = packed_.Room(kernel_.PackedBytes(queries.count));
      kernel_.pack(queries, call_.bytes, call_.scratch, packed);
      call_.packed = packed;
      call_.queries = queries.count;
      packed_origin_ = std::move(part.origin);
    }
    call_.corpus = corpus_.Read(corpus_.PartOf(tile));
    call_.scores = scores_.Room(ProductKernel::ScoreBytes(call_.queries, call_.corpus.count));
    kernel_.score(call_);
    return {call_.scores, dtype_};
  }

 private:
  VectorReader corpus_;
  VectorReader queries_;
  const DType dtype_;
  const ProductKernel kernel_;
  Scratch scratch_;
  Scratch packed_;
  Scratch scores_;
  ProductCall call_;
  Indices packed_origin_;
};

// Runs the fold that would make all the scores, and so gives its bits.
class FoldScorer : public PairScorer {
 public:
  explicit FoldScorer(const PairsBox& box) : box_(box), dtype_(box.pass.fold().results[0].dtype) {
    tile_.sources = {box.sources[0], box.sources[1]};
  }

  Scores Score(const Box& tile) override {
    for (std::size_t side = 0; side < tile_.sources.size(); ++side) {
      auto& windows = tile_.sources[side].windows;
      for (std::size_t window = 0; window < windows.size(); ++window) {
        windows[window].data = box_.sources[side].windows[window].At(tile.origin);
      }
    }
    if (!fold_ || tile.extents != tile_.extents) {
      const Index count = ElementCount(Pick(tile.extents, box_.score_axes));
      const Index width = ElementSize(dtype_);
      tile_.extents = tile.extents;
      tile_.ahead.assign(tile.extents.size(), 0);
      tile_.destinations = {{scores_.Room(count * width), {width}, WriteMode::kCached}};
      fold_ = MakeFoldStage(box_.pass, tile_);
    }
    fold_->Run(tile_);
    return {tile_.destinations[0].data, dtype_};
  }

 private:
  const PairsBox& box_;
  const DType dtype_;
  Scratch scores_;
  StageTile tile_;
  std::unique_ptr<StageRunner> fold_;
};

}  // namespace

PairsBox::PairsBox(const Pass& pass, const Shape& extents, std::vector<LoadedPiece> sources,
                   int threads)
    : pass(pass),
      sources(std::move(sources)),
      row_side(RowSide(pass)),
      score_axes(Concatenated(Axes(row_side), Axes(1 - row_side))),
      tiles(
          Box::Whole(extents), ChoosePairsTile(pass, extents, this->sources[row_side], threads),
          Concatenated(Concatenated(Axes(1 - row_side), pass.fold().folded_axes), Axes(row_side))) {
}

std::unique_ptr<PairScorer> MakePairScorer(const PairsBox& box) {
  if (box.pass.pairs().is_product) return std::make_unique<ProductScorer>(box);
  return std::make_unique<FoldScorer>(box);
}

}  // namespace reaxis
