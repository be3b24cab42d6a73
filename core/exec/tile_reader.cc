#include "core/exec/tile_reader.h"

#include <algorithm>
#include <cstdint>

#include "core/tensor/dtype.h"
#include "core/tensor/odometer.h"

namespace reaxis {
namespace {

// Elements that go through all the maps together, and so never leave L1.
constexpr Index kChunkElements = 512;
// A chain can have thousands of affine maps, and only so many keep their expanded operands.
constexpr std::size_t kMostKeptOperands = 4;

bool IsUniform(const Shape& extents, const Strided& operand) {
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (extents[axis] > 1 && operand.strides[axis] != 0) return false;
  }
  return true;
}

}  // namespace

TileReader::TileReader(const Source& source)
    : source_(source),
      stored_width_(ElementSize(source.stored)),
      width_(ElementSize(source.dtype())),
      keeps_operands_(source.operands.size() <= kMostKeptOperands),
      operands_(std::min(source.operands.size(), kMostKeptOperands)) {
  DType dtype = source.stored;
  std::size_t operand = 0;
  for (const Map& map : source.maps) {
    Stage& stage = stages_.emplace_back(Stage{map.kind, dtype, operand});
    if (map.kind == Map::Kind::kConvert) stage.converter.emplace(dtype, map.result);
    if (map.kind == Map::Kind::kConvertToNearest) {
      stage.converter.emplace(dtype, map.result, Rounding::kNearest);
    }
    operand += map.operands.size();
    dtype = map.result;
  }
}

void TileReader::Gather(const Box& tile) {
  const Indices& strides = source_.elements.strides;
  if (tile.extents != extents_) {
    extents_ = tile.extents;
    source_runs_ = FindRuns(extents_, strides, stored_width_, kCacheLine);
    is_dense_ =
        SimplifyLoops(extents_, strides, DenseStrides(extents_, stored_width_), stored_width_)
            .loops.empty();
  }
  gathered_ = source_.elements.At(tile.origin);
  upcoming_ = source_runs_.loops.empty()
                  ? gathered_ + (source_runs_.file_start + source_runs_.run_bytes)
                  : nullptr;
  if (is_dense_) return;
  std::byte* buffer = gather_memory_.Room(ElementCount(extents_) * stored_width_);
  gatherer_.Gather(extents_, stored_width_, gathered_, strides, buffer);
  gathered_ = buffer;
  // The next tile mostly goes on where these runs end, and they are too many for the hardware to
  // follow.
  constexpr Index kLongestPrefetchedRun = 1024;
  const Index size = source_runs_.run_bytes;
  if (upcoming_ != nullptr || size > kLongestPrefetchedRun || size < kCacheLine) return;
  const std::byte* const start = source_.elements.At(tile.origin) + source_runs_.file_start;
  Odometer run(source_runs_.loops, 0);
  for (Index done = 0; done < source_runs_.buffer_bytes; done += size, run.Advance()) {
    PrefetchBytes(start, run.source() + size + kCacheLine - 1, size);
  }
}

const std::byte* TileReader::Read(const Box& tile) {
  Gather(tile);
  if (stages_.empty()) return gathered_;
  const Index count = ElementCount(tile.extents);
  const Index chunk = keeps_operands_ ? kChunkElements : count;
  std::byte* result = result_memory_.Room(count * width_);
  for (Index done = 0; done < count; done += chunk) {
    MapChunk(tile, done, std::min(chunk, count - done), result + done * width_);
  }
  return result;
}

// Where runs are long, each chunk leaves as soon as it is made, so that writing overlaps computing.
void TileReader::Write(const Box& tile, const Target& target) {
  std::byte* const place = target.data + Dot(tile.origin, target.strides);
  const LoopNest runs =
      SimplifyLoops(tile.extents, DenseStrides(tile.extents, width_), target.strides, width_);
  const Index length = runs.width / width_;
  if (length < kChunkElements / 2 || !keeps_operands_) {
    return scatterer_.Scatter(tile.extents, width_, Read(tile), place, target.strides, target.mode);
  }
  Gather(tile);
  std::byte* const staged = result_memory_.Room(kChunkElements * width_);
  Odometer run(runs.loops, 0);
  for (Index left = ElementCount(tile.extents); left > 0; left -= length, run.Advance()) {
    for (Index done = 0; done < length;) {
      std::byte* to = place + run.target() + done * width_;
      // Chunks end on cache lines, for only whole lines can be streamed.
      const auto lead = static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
      const Index count = std::min(kChunkElements - lead / width_, length - done);
      const bool streams = target.mode == WriteMode::kStreaming;
      MapChunk(tile, run.source() / width_ + done, count, streams ? staged : to);
      if (streams) StreamBytes(staged, to, count * width_);
      done += count;
    }
  }
}

void TileReader::MapChunk(const Box& tile, Index first, Index count, std::byte* to) {
  if (upcoming_ != nullptr) PrefetchBytes(upcoming_, first * stored_width_, count * stored_width_);
  const std::byte* from = gathered_ + first * stored_width_;
  for (std::size_t number = 0; number < stages_.size(); ++number) {
    Stage& stage = stages_[number];
    std::byte* output =
        number + 1 < stages_.size() ? chunk_memory_[number % 2].Room(count * kLargestElement) : to;
    if (stage.converter) {
      (*stage.converter)(from, output, count);
    } else if (stage.kind == Map::Kind::kSwapBytes) {
      SwapBytes(stage.dtype, from, output, count);
    } else if (stage.kind == Map::Kind::kSpreadNan) {
      SpreadNan(stage.dtype, from, output, count);
    } else {
      if (first == 0) BindOperands(stage, tile);
      AffineOperands operands = stage.affine;
      operands.factors += operands.per_element ? first : 0;
      operands.terms += operands.per_element ? first : 0;
      ApplyAffine(operands, stage.dtype, from, output, count);
    }
    from = output;
  }
}

void TileReader::BindOperands(Stage& stage, const Box& tile) {
  const Strided& factor = source_.operands[stage.operand];
  const Strided& term = source_.operands[stage.operand + 1];
  stage.affine = {stage.kind == Map::Kind::kStandardize,
                  !IsUniform(tile.extents, factor) || !IsUniform(tile.extents, term),
                  reinterpret_cast<const double*>(factor.At(tile.origin)),
                  reinterpret_cast<const double*>(term.At(tile.origin))};
  if (!stage.affine.per_element) return;
  stage.affine.factors = Expand(stage.operand, tile);
  stage.affine.terms = Expand(stage.operand + 1, tile);
}

const double* TileReader::Expand(std::size_t operand, const Box& tile) {
  const Strided& given = source_.operands[operand];
  Expanded& expanded = operands_[operand % kMostKeptOperands];
  auto* values = expanded.values.Room<double>(ElementCount(tile.extents));
  const std::byte* first = given.At(tile.origin);
  if (!keeps_operands_ || first != expanded.first || tile.extents != expanded.extents) {
    CopyStrided(tile.extents, sizeof(double), first, given.strides,
                reinterpret_cast<std::byte*>(values), DenseStrides(tile.extents, sizeof(double)));
    expanded.first = first;
    expanded.extents = tile.extents;
  }
  return values;
}

}  // namespace reaxis
