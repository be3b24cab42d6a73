// A band of a matrix, and how the next one is fetched while it is copied.
#if defined(REAXIS_KERNELS_BAND_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_BAND_INL_H_
#undef REAXIS_KERNELS_BAND_INL_H_
#else
#define REAXIS_KERNELS_BAND_INL_H_
#endif

#include <cstddef>
#include <cstdint>

#include "core/kernels/copy/copy_tasks.h"
#include "core/kernels/copy/move-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// The longest piece that CopyPlan::Cut makes with this step.
constexpr Index LongestPiece(Index step) { return step + step / 2; }

// Some rows of a task.
struct Band {
  CopyTask task;
  Index first_row;
  Index rows;  // 0 after the last band.
  bool starts_task;
  bool ends_task;
  Index row_offsets[LongestPiece(CopyPlan::kMostBandRows)];
};

// Fetches, a line at a time, the next band into L2 in the order in which it is stored, and the next
// strip into L1. It must live in registers: an ordinary store among streaming ones waits for them.
class Prefetcher {
 public:
  HWY_INLINE Prefetcher(const CopyPlan& plan, const Band& band) : offset_(band.row_offsets) {
    const bool one_run = plan.kind == CopyPlan::Kind::kDeinterleave;
    start_ = Address(band.task.source) + band.task.first_column * plan.width;
    row_bytes_ = band.task.columns * plan.width * (one_run ? band.rows : 1);
    last_offset_ = offset_ + (one_run ? 0 : band.rows - 1);
    StartRow();
  }

  HWY_INLINE void AimAtStrip(const std::byte* source, const Index* row_offsets, Index rows) {
    strip_ = Address(source);
    strip_offset_ = row_offsets;
    strip_end_ = row_offsets + rows;
  }

  HWY_INLINE void Step() {
    if (strip_offset_ < strip_end_) Fetch<3>(strip_ + *strip_offset_++);
    if (line_ >= row_end_) {
      if (offset_ == last_offset_) return;
      ++offset_;
      StartRow();
    }
    Fetch<2>(line_);
    line_ += kCacheLine;
  }

  HWY_INLINE void FinishBand() {
    while (line_ < row_end_ || offset_ != last_offset_) Step();
  }

 private:
  HWY_INLINE void StartRow() {
    row_end_ = start_ + *offset_ + row_bytes_;
    line_ = (start_ + *offset_) / kCacheLine * kCacheLine;
  }

  const Index* offset_;
  const Index* last_offset_;
  std::uintptr_t start_;
  Index row_bytes_;
  std::uintptr_t line_;
  std::uintptr_t row_end_;
  std::uintptr_t strip_ = 0;
  const Index* strip_offset_ = nullptr;
  const Index* strip_end_ = nullptr;
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
