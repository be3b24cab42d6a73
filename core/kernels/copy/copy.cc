#include "core/kernels/copy/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "core/tensor/odometer.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/copy/copy.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/copy/move-inl.h"
#include "core/kernels/copy/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

void CopyLongRuns(const CopyPlan& plan, const std::byte* source, std::byte* destination,
                  Index first, Index end) {
  // Far enough to cover the latency of memory, across the page ends at which hardware gives up.
  constexpr Index kAhead = 4096;
  const auto& [nest, piece_bytes, pieces_per_task, pieces] = *plan.long_runs;
  const Index pieces_per_run = CeilDiv(nest.width, piece_bytes);
  const Loop inner = nest.loops.empty() ? Loop{} : nest.loops.back();
  const Index ahead = nest.width >= kAhead || nest.loops.empty()
                          ? kAhead
                          : inner.source_stride * CeilDiv(kAhead, nest.width);
  first *= pieces_per_task;
  end = std::min(end * pieces_per_task, pieces);
  Odometer run(nest.loops, first / pieces_per_run);
  for (Index done = first % pieces_per_run * piece_bytes; first < end; ++first) {
    const std::byte* const from = source + (run.source() + done);
    std::byte* const to = destination + (run.destination() + done);
    const Index size = std::min(piece_bytes, nest.width - done);
    done += size;
    if (done == nest.width) {
      done = 0;
      run.Advance();
    }
    if (plan.mode == WriteMode::kCached) {
      std::memcpy(to, from, size);
      continue;
    }
    if (done == 0 && first + 1 < end) PrefetchEnds(destination + run.destination(), nest.width);
    StreamRun(from, to, size, ahead);
  }
}

// Not inlined, so that only the copies that need the streamer's memory have it on the stack.
HWY_NOINLINE void StreamTiles(const CopyPlan& plan, const std::byte* source, std::byte* destination,
                              Index first, Index end) {
  RunStreamer streamer(plan);
  TileWalker(plan, &streamer).Run(source, destination, first, end);
  streamer.Finish();
}

}  // namespace

void StreamBytes(const std::byte* from, std::byte* to, Index size) { StreamRun(from, to, size); }

void PrefetchBytes(const std::byte* start, Index offset, Index size) {
  for (Index done = 0; done < size; done += kCacheLine) Prefetch(start, offset + done);
}

void RunCopy(const CopyPlan& plan, const std::byte* source, std::byte* destination, Index first,
             Index end) {
  if (plan.long_runs) {
    CopyLongRuns(plan, source, destination, first, end);
  } else if (plan.mode == WriteMode::kStreaming) {
    StreamTiles(plan, source, destination, first, end);
  } else {
    TileWalker(plan, nullptr).Run(source, destination, first, end);
  }
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(PrefetchBytes);
HWY_EXPORT(RunCopy);
HWY_EXPORT(StreamBytes);

void StreamBytes(const std::byte* from, std::byte* to, Index size) {
  HWY_DYNAMIC_DISPATCH(StreamBytes)(from, to, size);
}

void PrefetchBytes(const std::byte* start, Index offset, Index size) {
  HWY_DYNAMIC_DISPATCH(PrefetchBytes)(start, offset, size);
}

void RunCopy(const CopyPlan& plan, const std::byte* source, std::byte* destination, Index first,
             Index end) {
  HWY_DYNAMIC_DISPATCH(RunCopy)(plan, source, destination, first, end);
}

void FenceStreamedWrites() { hwy::FlushStream(); }

}  // namespace reaxis
#endif
