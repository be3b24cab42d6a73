#include "core/exec/tiles/operand_feed.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/kernels/element/kernels.h"

namespace reaxis {
namespace {

// Shorter runs cost more in calls of the kernels than it costs to gather them.
constexpr Index kShortestRunInPlace = 384;
// A period up to this long stays in L1, where it is cheaper to read than to make again.
constexpr Index kLongestPeriod = 1024;
// Enough to cover the latency of memory. Further ahead would only crowd the cache.
constexpr Index kNearAhead = 4096;
// The elements of four bytes in the widest vector.
constexpr Index kVectorElements = 16;

}  // namespace

OperandFeed::OperandFeed(const LoadedWindow& window, Index chunk)
    : window_(window), width_(ElementSize(window.dtype)), chunk_(chunk) {}

void OperandFeed::ChooseWay() {
  const Index total = ElementCount(extents_);
  lines_ = FindRuns(extents_, window_.strides, width_, kCacheLine);
  bytes_per_element_ = static_cast<double>(lines_.buffer_bytes) / static_cast<double>(total);
  const LoopNest nest =
      SimplifyLoops(extents_, window_.strides, DenseStrides(extents_, width_), width_);
  runs_ = nest.loops;
  const Index run = nest.width / width_;
  if (runs_.empty() || run >= kShortestRunInPlace) {
    way_ = Way::kInPlace;
    length_ = run;
    lines_ = {.run_bytes = nest.width, .buffer_bytes = total * width_, .loops = runs_};
    bytes_per_element_ = static_cast<double>(width_);
    return;
  }

  Loops loops = runs_;
  const Index period = loops.front().source_stride == 0 ? total / loops.front().extent : total;
  const bool has_short_period = period > 1 && period < total && period <= kLongestPeriod;
  if (run == 1 && loops.back().source_stride == 0 && !has_short_period) {
    length_ = loops.back().extent;
    way_ = length_ == total || length_ >= kShortestRunInPlace ? Way::kUniform : Way::kRepeated;
    loops.pop_back();
  } else {
    way_ = Way::kGathered;
    // A period of whole vectors keeps the chunks aligned.
    const Index aligned = std::lcm(period, kVectorElements);
    length_ = aligned <= kLongestPeriod ? aligned : period;
    // A chunk may start anywhere in the period, and goes on past its end.
    Index& periods = loops.front().extent;
    if (period < total) periods = std::min(periods, CeilDiv(length_ + chunk_, period));
  }
  gathered_extents_.clear();
  gathered_strides_.clear();
  loops.push_back({run, width_});
  for (const Loop& loop : loops) {
    gathered_extents_.push_back(loop.extent);
    gathered_strides_.push_back(loop.source_stride);
  }
}

void OperandFeed::Start(const Box& tile, const Indices* ahead) {
  const std::byte* first = window_.At(tile.origin);
  const bool same_shape = tile.extents == extents_;
  const bool same_elements = same_shape && first == first_ && !window_.is_reused;
  if (!same_shape) {
    extents_ = tile.extents;
    ChooseWay();
  }
  first_ = first;
  taken_ = 0;
  if (way_ == Way::kInPlace) {
    run_.emplace(runs_, 0);
  } else if (!same_elements) {
    std::byte* buffer = gathered_memory_.Room(ElementCount(gathered_extents_) * width_);
    gatherer_.Gather(gathered_extents_, width_, first, gathered_strides_, buffer);
    gathered_ = buffer;
  }
  value_ = gathered_;

  distance_ = ahead == nullptr ? lines_.run_bytes
                               : Dot(*ahead, window_.strides) - Dot(tile.origin, window_.strides);
  prefetched_run_.reset();
  if (same_elements || window_.is_reused || lines_.run_bytes < kCacheLine) return;
  // What is read from memory as it is used needs only a short lead. Anything else is needed all at
  // once, so a whole tile is fetched while the one before it is taken.
  const bool is_near =
      way_ == Way::kInPlace && !window_.is_cached && lines_.buffer_bytes > kNearAhead;
  if (!is_near && distance_ == 0) return;
  const Index lead = is_near ? kNearAhead : 0;
  prefetched_run_.emplace(lines_.loops, lead / lines_.run_bytes);
  prefetched_of_run_ = lead % lines_.run_bytes;
  prefetch_offset_ = lines_.file_start + (is_near ? 0 : distance_);
  runs_to_prefetch_ = lines_.buffer_bytes / lines_.run_bytes - lead / lines_.run_bytes;
}

const std::byte* OperandFeed::Next(Index count) {
  if (prefetched_run_) Prefetch(count);
  const Index first = std::exchange(taken_, taken_ + count);
  switch (way_) {
    case Way::kInPlace: {
      const std::byte* elements = first_ + run_->source() + first * width_;
      if (taken_ == length_) {
        taken_ = 0;
        run_->Advance();
      }
      return elements;
    }
    case Way::kGathered:
      taken_ %= length_;
      return gathered_ + first * width_;
    case Way::kUniform:
      if (taken_ < length_) return value_;
      taken_ = 0;
      return std::exchange(value_, value_ + width_);
    case Way::kRepeated:
      break;
  }
  std::byte* room = repeated_memory_.Room(chunk_ * width_ + kRepeatPadding);
  RepeatValues(gathered_, width_, length_, first, count, room);
  return room;
}

// Fetches as large a share of the tile ahead as `count` is of this one.
void OperandFeed::Prefetch(Index count) {
  for (auto due = static_cast<Index>(bytes_per_element_ * static_cast<double>(count)); due > 0;) {
    const Index size = std::min(due, lines_.run_bytes - prefetched_of_run_);
    const Index offset = prefetch_offset_ + prefetched_run_->source() + prefetched_of_run_;
    due -= size;
    prefetched_of_run_ += size;
    const bool ends_run = prefetched_of_run_ == lines_.run_bytes;
    // A run that does not start on a line ends in one more.
    PrefetchBytes(first_, offset, size + (ends_run ? kCacheLine - 1 : 0));
    if (!ends_run) continue;
    prefetched_of_run_ = 0;
    prefetched_run_->Advance();
    if (--runs_to_prefetch_ == 0) prefetch_offset_ += distance_;
  }
}

}  // namespace reaxis
