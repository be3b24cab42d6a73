#include "core/exec/tiles/tile_reader.h"

#include <algorithm>
#include <cstdint>

#include "core/tensor/odometer.h"

namespace reaxis {
namespace {

// Results leave chunk by chunk where they lie in runs this long, so that writing overlaps
// computing.
constexpr Index kShortestStreamedRun = 1024;  // In bytes.
constexpr Index kShortestDirectRun = 256;     // In elements.

}  // namespace

TileReader::TileReader(const LoadedPiece& piece)
    : piece_(piece), width_(ElementSize(piece.dtype())) {
  if (piece.program.empty()) return;
  absl::InlinedVector<DType, 4> dtypes;
  for (const LoadedWindow& window : piece.windows) dtypes.push_back(window.dtype);
  runner_.emplace(piece.program, dtypes);
  feeds_.reserve(piece.windows.size());
  for (const LoadedWindow& window : piece.windows) feeds_.emplace_back(window, runner_->chunk());
}

const std::byte* TileReader::Read(const Box& tile) {
  return runner_ ? ComputeTile(tile, nullptr) : Gather(tile);
}

void TileReader::Write(const Box& tile, const Destination& destination, const Indices& ahead) {
  const auto& [data, strides, mode] = destination;
  std::byte* const place = data + Dot(tile.origin, strides);
  const LoopNest runs =
      SimplifyLoops(tile.extents, DenseStrides(tile.extents, width_), strides, width_);
  const auto outer_first = [](const Loop& a, const Loop& b) {
    return a.source_stride > b.source_stride;
  };
  const bool streams = mode == WriteMode::kStreaming;
  const bool is_long = runs.loops.empty() ||
                       runs.width >= (streams ? kShortestStreamedRun : kShortestDirectRun * width_);
  if (!runner_ || !is_long || !std::ranges::is_sorted(runs.loops, outer_first)) {
    const std::byte* elements = runner_ ? ComputeTile(tile, &ahead) : Gather(tile);
    return scatterer_.Scatter(tile.extents, width_, elements, place, strides, mode);
  }
  for (OperandFeed& feed : feeds_) feed.Start(tile, &ahead);
  const Index elements = ElementCount(tile.extents);
  if (streams) return StreamRuns(runs, elements, place);
  Odometer run(runs.loops, 0);
  for (Index done = 0; done < elements; done += runs.width / width_, run.Advance()) {
    Compute(runs.width / width_, place + run.destination());
  }
}

const std::byte* TileReader::Gather(const Box& tile) {
  const Indices& strides = piece_.leading().strides;
  if (tile.extents != extents_) {
    extents_ = tile.extents;
    source_runs_ = FindRuns(extents_, strides, width_, kCacheLine);
    is_dense_ =
        SimplifyLoops(extents_, strides, DenseStrides(extents_, width_), width_).loops.empty();
  }
  const std::byte* const first = piece_.leading().At(tile.origin);
  const std::byte* const lowest = first + source_runs_.file_start;
  const Index size = source_runs_.run_bytes;
  upcoming_ = source_runs_.loops.empty() ? lowest + size : nullptr;
  if (is_dense_) return first;
  std::byte* buffer = memory_.Room(ElementCount(extents_) * width_);
  gatherer_.Gather(extents_, width_, first, strides, buffer);
  // The next tile mostly goes on where these runs end, and they are too many for the hardware to
  // follow.
  constexpr Index kLongestPrefetchedRun = 1024;
  if (upcoming_ != nullptr || size > kLongestPrefetchedRun || size < kCacheLine) return buffer;
  Odometer run(source_runs_.loops, 0);
  for (Index done = 0; done < source_runs_.buffer_bytes; done += size, run.Advance()) {
    PrefetchBytes(lowest, run.source() + size + kCacheLine - 1, size);
  }
  return buffer;
}

const std::byte* TileReader::ComputeTile(const Box& tile, const Indices* ahead) {
  for (OperandFeed& feed : feeds_) feed.Start(tile, ahead);
  const Index count = ElementCount(tile.extents);
  std::byte* result = memory_.Room(count * width_);
  Compute(count, result);
  return result;
}

// Makes the tile's next `count` elements.
void TileReader::Compute(Index count, std::byte* result) {
  for (Index done = 0; done < count;) {
    Index chunk = std::min(runner_->chunk(), count - done);
    for (const OperandFeed& feed : feeds_) chunk = std::min(chunk, feed.Available());
    for (int number = 0; number < std::ssize(feeds_); ++number) {
      runner_->SetOperand(number, feeds_[number].Next(chunk), feeds_[number].is_uniform());
    }
    runner_->Run(chunk, result + done * width_);
    done += chunk;
  }
}

void TileReader::StreamRuns(const LoopNest& runs, Index elements, std::byte* place) {
  const Index length = runs.width / width_;
  std::byte* const staged = memory_.Room(runner_->chunk() * width_);
  Odometer run(runs.loops, 0);
  for (Index left = elements; left > 0; left -= length, run.Advance()) {
    for (Index done = 0; done < length;) {
      std::byte* to = place + run.destination() + done * width_;
      // Chunks end on cache lines, for only whole lines can be streamed.
      const auto lead = static_cast<Index>(reinterpret_cast<std::uintptr_t>(to) % kCacheLine);
      const Index count = std::min(runner_->chunk() - lead / width_, length - done);
      Compute(count, staged);
      StreamBytes(staged, to, count * width_);
      done += count;
    }
  }
}

}  // namespace reaxis
