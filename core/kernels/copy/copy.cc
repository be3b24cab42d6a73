#include "core/kernels/copy/copy.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "core/kernels/copy/copy_tasks.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/copy/copy.cc"
#include "hwy/foreach_target.h"
// These come after foreach_target.h, which includes this file once for each target.
#include "core/kernels/copy/matrix-inl.h"
#include "core/kernels/copy/move-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

// The first element of a task that is not part of a matrix.
struct Corner {
  Corner(const CopyPlan& plan, const CopyTask& task)
      : source(task.source + (task.first_row * plan.rows[0].source_stride +
                              task.first_column * plan.columns[0].source_stride)),
        target(task.target + (task.first_row * plan.rows[0].target_stride +
                              task.first_column * plan.columns[0].target_stride)) {}

  const std::byte* source;
  std::byte* target;
};

void CopyRuns(const CopyPlan& plan, Index first, Index end) {
  // Far enough to cover the latency of memory, across the page ends at which hardware gives up.
  constexpr Index kAhead = 4096;
  const Loop rows = plan.rows[0];
  for (CopyTasks tasks(plan, first); first < end; ++first) {
    const CopyTask task = tasks.Next();
    const Corner corner(plan, task);
    const Index size = task.columns;
    const Index ahead =
        size >= kAhead || rows.extent == 1 ? kAhead : rows.source_stride * CeilDiv(kAhead, size);
    for (Index row = 0; row < task.rows; ++row) {
      const std::byte* from = corner.source + row * rows.source_stride;
      std::byte* to = corner.target + row * rows.target_stride;
      if (plan.mode == WriteMode::kCached) {
        std::memcpy(to, from, size);
        continue;
      }
      if (row + 1 < task.rows) PrefetchEnds(to + rows.target_stride, size);
      StreamRun(from, to, size, ahead);
    }
  }
}

template <typename Mover>
struct CopyLines {
  static HWY_INLINE void Line(const std::byte* HWY_RESTRICT from, Index source_stride,
                              std::byte* HWY_RESTRICT to, Index target_stride, Index count,
                              Index width) {
    for (Index i = 0; i < count; ++i) {
      Mover::Move(from + i * source_stride, to + i * target_stride, width);
    }
  }

  static void Run(const CopyPlan& plan, Index first, Index end) {
    const Loop rows = plan.rows[0];
    const Loop line = plan.columns[0];
    const Index width = Mover::Width(plan.width);
    const bool dense = line.target_stride == width;
    for (CopyTasks tasks(plan, first); first < end; ++first) {
      const CopyTask task = tasks.Next();
      const Corner corner(plan, task);
      for (Index row = 0; row < task.rows; ++row) {
        const std::byte* from = corner.source + row * rows.source_stride;
        std::byte* to = corner.target + row * rows.target_stride;
        // Spelling out the common strides lets the compiler use vectors for them.
        if (dense && line.source_stride == 0) {
          Line(from, 0, to, width, task.columns, width);
        } else if (dense && line.source_stride == -width) {
          Line(from, -width, to, width, task.columns, width);
        } else if (dense && line.source_stride == 2 * width) {
          Line(from, 2 * width, to, width, task.columns, width);
        } else {
          Line(from, line.source_stride, to, line.target_stride, task.columns, width);
        }
      }
    }
  }
};

// The start of a dense table as byte shuffles, each of which takes one block of the source to one
// of the target. Flipping or dropping the channels of an image comes down to this.
class BlockShuffles {
 public:
  BlockShuffles(std::span<const Index> sources, Index width) {
    // Fewer elements to a shuffle move as fast one by one.
    constexpr Index kFewest = 3;
    const auto [lowest, highest] = std::ranges::minmax(sources);
    const Index last_window = highest + width - kBlockBytes;
    const Index most = kBlockBytes / width;
    while (last_window >= lowest && (std::ssize(sources) - covered_) * width >= kBlockBytes) {
      const Index* first = &sources[covered_];
      Index taken = 0;
      Index low = *first;
      for (Index high = low; taken < most; ++taken) {
        high = std::max(high, first[taken]);
        if (high + width - std::min(low, first[taken]) > kBlockBytes) break;
        low = std::min(low, first[taken]);
      }
      if (taken < kFewest) return;
      Shuffle& shuffle = shuffles_[count_++] = {{}, std::min(low, last_window), covered_ * width};
      for (Index byte = 0; byte < taken * width; ++byte) {
        shuffle.picks[byte] = first[byte / width] + byte % width - shuffle.source;
      }
      covered_ += taken;
    }
  }

  // The entries that Run moves. It may also spoil the ones just after.
  Index covered() const { return covered_; }

  HWY_INLINE void Run(const std::byte* from, std::byte* to) const {
    const OneBlock d;
    for (const Shuffle& shuffle : std::span(shuffles_, count_)) {
      const auto block = hn::LoadU(d, Bytes(from + shuffle.source));
      hn::StoreU(hn::TableLookupBytes(block, hn::LoadU(d, shuffle.picks)), d,
                 Bytes(to + shuffle.target));
    }
  }

 private:
  struct Shuffle {
    std::uint8_t picks[kBlockBytes];
    Index source;
    Index target;
  };

  Shuffle shuffles_[CopyPlan::kMostTableEntries / 3];
  Index count_ = 0;
  Index covered_ = 0;
};

template <typename Mover>
struct CopyByTable {
  static void Run(const CopyPlan& plan, Index first, Index end) {
    const Loop rows = plan.rows[0];
    const Index block = plan.column_cut.count;
    const Index band_rows = plan.band_rows;
    const Index width = Mover::Width(plan.width);
    Loops loops = plan.columns;
    loops.insert(loops.begin(), rows);
    Index sources[CopyPlan::kMostTableEntries];
    Index targets[CopyPlan::kMostTableEntries];
    OffsetLister<&Loop::source_stride>(loops).List(0, band_rows * block, sources);
    OffsetLister<&Loop::target_stride>(loops).List(0, band_rows * block, targets);
    const bool dense = targets[band_rows * block - 1] == (band_rows * block - 1) * width;
    const bool worth_shuffling = dense && rows.extent >= 16 * band_rows;
    const BlockShuffles shuffles(std::span(sources, worth_shuffling ? band_rows * block : 1),
                                 width);

    for (CopyTasks tasks(plan, first); first < end; ++first) {
      const CopyTask task = tasks.Next();
      const Corner corner(plan, task);
      for (Index row = 0; row < task.rows; row += band_rows) {
        const std::byte* from = corner.source + row * rows.source_stride;
        std::byte* to = corner.target + row * rows.target_stride;
        const Index count = std::min(band_rows, task.rows - row) * block;
        if (dense) {
          const Index shuffled = count == band_rows * block ? shuffles.covered() : 0;
          if (shuffled > 0) shuffles.Run(from, to);
#pragma GCC unroll 8
          for (Index i = shuffled; i < count; ++i) {
            Mover::Move(from + sources[i], to + i * width, width);
          }
        } else {
          for (Index i = 0; i < count; ++i) Mover::Move(from + sources[i], to + targets[i], width);
        }
      }
    }
  }
};

// Not inlined, so that only the copies that need its buffers have them on the stack.
HWY_NOINLINE void CopyMatrix(const CopyPlan& plan, Index first, Index end) {
  MatrixCopier(plan, first, end).Run();
}

}  // namespace

void StreamBytes(const std::byte* from, std::byte* to, Index size) { StreamRun(from, to, size); }

void PrefetchBytes(const std::byte* start, Index offset, Index size) {
  for (Index done = 0; done < size; done += kCacheLine) Prefetch(start, offset + done);
}

void RunCopy(const CopyPlan& plan, Index first, Index end) {
  if (plan.kind == CopyPlan::Kind::kRuns) {
    CopyRuns(plan, first, end);
  } else if (plan.kind == CopyPlan::Kind::kLines) {
    ForWidth<CopyLines>(plan.width)(plan, first, end);
  } else if (plan.kind == CopyPlan::Kind::kTable) {
    ForWidth<CopyByTable>(plan.width)(plan, first, end);
  } else {
    CopyMatrix(plan, first, end);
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

void RunCopy(const CopyPlan& plan, Index first, Index end) {
  HWY_DYNAMIC_DISPATCH(RunCopy)(plan, first, end);
}

void FenceStreamedWrites() { hwy::FlushStream(); }

}  // namespace reaxis
#endif
