// Copies a matrix band by band, and writes its strips to the target.
#if defined(REAXIS_KERNELS_MATRIX_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_MATRIX_INL_H_
#undef REAXIS_KERNELS_MATRIX_INL_H_
#else
#define REAXIS_KERNELS_MATRIX_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/base/status.h"
#include "core/kernels/copy/band-inl.h"
#include "core/kernels/copy/strips-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

class MatrixCopier {
 public:
  MatrixCopier(const CopyPlan& plan, Index first, Index end)
      : plan_(plan),
        tasks_(plan, first),
        tasks_left_(end - first),
        move_(StripFunctionFor(plan)),
        row_lister_(plan.rows),
        column_lister_(plan.columns) {
    if (plan.kind == Kind::kInterleave) {
      shuffles_ = ShuffleTable(plan.row_cut.count, plan.width, true);
    } else if (plan.kind == Kind::kDeinterleave) {
      shuffles_ = ShuffleTable(plan.column_cut.count, plan.width, false);
    }
  }

  void Run() {
    if (plan_.is_small) return CopySmallMatrices();
    Band* band = &bands_[0];
    Band* next = &bands_[1];
    for (FindBand(*band); band->rows > 0; std::swap(band, next)) {
      FindBand(*next);
      ListColumns(band->task);
      if (plan_.mode == WriteMode::kStreaming) {
        StreamBand(*band, next->rows > 0 ? *next : *band);
      } else {
        CopyBand(*band, next->rows > 0 ? *next : *band);
      }
    }
  }

 private:
  using Kind = CopyPlan::Kind;

  // Each task is one strip, and all have the same offsets.
  void CopySmallMatrices() {
    // Each side mostly goes on in order, but the short steps within it mislead the hardware.
    constexpr Index kAhead = 2048;
    FindBand(bands_[0]);
    ListColumns(task_);
    Strip strip = FirstStrip(bands_[0]);
    strip.columns = task_.columns;
    const Index bytes = strip.rows * strip.columns * strip.width;
    for (move_(strip); tasks_left_ > 0; --tasks_left_) {
      const CopyTask task = tasks_.Next();
      strip.source = task.source;
      strip.target = task.target;
      for (Index done = 0; done < bytes; done += kCacheLine) {
        Prefetch(task.source, kAhead + done);
        Prefetch(task.target, kAhead + done);
      }
      move_(strip);
    }
  }

  void FindBand(Band& band) {
    band.starts_task = rows_left_ == 0;
    if (band.starts_task && tasks_left_-- > 0) {
      task_ = tasks_.Next();
      rows_left_ = task_.rows;
    }
    band.task = task_;
    band.first_row = task_.first_row + task_.rows - rows_left_;
    band.rows = rows_left_ < LongestPiece(plan_.band_rows) ? rows_left_ : plan_.band_rows;
    rows_left_ -= band.rows;
    band.ends_task = rows_left_ == 0;
    if (band.rows == 0) return;
    const Index listed = plan_.kind == Kind::kDeinterleave ? 1 : band.rows;
    row_lister_.List(band.first_row, listed, band.row_offsets);
  }

  // With one loop, the offsets of any columns are those of the first ones, shifted.
  void ListColumns(const CopyTask& task) {
    const bool one_loop = plan_.columns.size() == 1;
    const Index first = one_loop ? 0 : task.first_column;
    column_shift_ = one_loop ? task.first_column * plan_.columns[0].target_stride : 0;
    if (first == first_listed_ && task.columns <= listed_) return;
    column_lister_.List(first, task.columns, column_offsets_);
    first_listed_ = first;
    listed_ = task.columns;
  }

  // A cache line of columns, or as many more as make a strip worth its call.
  CopyPlan::Cut CutIntoStrips(const Band& band) const {
    constexpr Index kFewestStripBytes = 2048;
    if (plan_.kind == Kind::kDeinterleave) return {band.task.columns, band.task.columns};
    const Index line = CeilDiv(kCacheLine, plan_.width);
    const Index lines = std::max<Index>(kFewestStripBytes / (line * band.rows * plan_.width), 1);
    return {band.task.columns, plan_.kind == Kind::kTranspose ? line : line * lines};
  }

  Strip FirstStrip(const Band& band) const {
    return {.source = band.task.source + band.task.first_column * plan_.width,
            .row_offsets = band.row_offsets,
            .rows = band.rows,
            .target = band.task.target + (column_shift_ + band.first_row * plan_.width),
            .column_offsets = column_offsets_,
            .width = plan_.width,
            .shuffles = shuffles_};
  }

  void CopyBand(const Band& band, const Band& next) {
    Prefetcher prefetcher(plan_, next);
    const CopyPlan::Cut cut = CutIntoStrips(band);
    const Index strips = cut.pieces();
    const Index lines = &next == &band || plan_.kind == Kind::kDeinterleave
                            ? 0
                            : CeilDiv(band.rows * cut.step * plan_.width, kCacheLine);
    Strip strip = FirstStrip(band);
    for (Index number = 0; number < strips; ++number) {
      strip.columns = number + 1 < strips ? cut.step : cut.count - number * cut.step;
      for (Index line = 0; line < lines; ++line) prefetcher.Step();
      if (plan_.tasks > 4) PrefetchColumns(strip, cut.count - number * cut.step - strip.columns);
      move_(strip);
      strip.source += strip.columns * plan_.width;
      strip.column_offsets += strip.columns;
    }
  }

  // Asks for the target of the next strip, of which `left` columns exist.
  static HWY_INLINE void PrefetchColumns(const Strip& strip, Index left) {
    const Index run = strip.rows * strip.width;
    if (run < kCacheLine) return;
    for (Index column = 0; column < std::min(strip.columns, left); ++column) {
      const std::uintptr_t start =
          Address(strip.target) + strip.column_offsets[strip.columns + column];
      for (Index done = 0; done < run; done += kCacheLine) Fetch<3>(start + done);
    }
  }

  void StreamBand(const Band& band, const Band& next) {
    Prefetcher prefetcher(plan_, next);
    const Index run = band.rows * plan_.width;
    const bool packed = plan_.columns.back().target_stride == run;
    // Before each column is a line for what the band before left over.
    const Index pitch = packed ? run : kCacheLine + RoundUp(run, kCacheLine);
    const CopyPlan::Cut cut = CutIntoStrips(band);
    const Index strips = cut.pieces();
    const Index widest =
        std::max(std::min(cut.step, cut.count), cut.count - (strips - 1) * cut.step);
    if (pitch != pitch_ || widest > pitched_) {
      REAXIS_CHECK(widest * pitch <= CopyPlan::kStripBytes);
      for (Index column = 0; column < widest; ++column) buffer_offsets_[column] = column * pitch;
      pitch_ = pitch;
      pitched_ = widest;
    }
    Strip strip = FirstStrip(band);
    std::byte* const target = std::exchange(strip.target, buffer_ + kCacheLine);
    strip.column_offsets = buffer_offsets_;
    packed_columns_ = cut.count;
    for (Index number = 0; number < strips; ++number) {
      const Index first = number * cut.step;
      strip.columns = number + 1 < strips ? cut.step : cut.count - first;
      move_(strip);
      strip.source += strip.columns * plan_.width;
      if (shuffles_ == nullptr && number + 1 < strips) {
        prefetcher.AimAtStrip(strip.source + kCacheLine - 1, band.row_offsets, band.rows);
      }
      if (packed) {
        FlushPacked(target, first, first + strip.columns, run, prefetcher);
      } else {
        FlushColumns(band, target, first, first + strip.columns, prefetcher);
      }
    }
    prefetcher.FinishBand();
  }

  // Streams whole lines only. With `continues`, the bytes that come before the run in its first
  // line are in `rest`, and with `goes_on` those of its last line are left there. One line of the
  // next band is asked for with each that is written, so that reads and writes share the bus.
  static HWY_INLINE void Flush(std::byte* from, std::byte* to, Index size, std::byte* rest,
                               bool continues, bool goes_on, Prefetcher& prefetcher) {
    Index done = 0;
    if (const Index lead = LineOffset(to); lead != 0 && continues) {
      MoveLine(rest, from - kCacheLine);
      done = -lead;
    } else if (lead != 0) {
      done = std::min(kCacheLine - lead, size);
      std::memcpy(to, from, done);
    }
    for (; done + kCacheLine <= size; done += kCacheLine) {
      prefetcher.Step();
      StreamLine(from + done, to + done);
    }
    if (done == size) return;
    prefetcher.Step();
    if (goes_on) {
      MoveLine(from + size - kCacheLine, rest);
    } else {
      std::memcpy(to + done, from + done, size - done);
    }
  }

  HWY_INLINE void FlushColumns(const Band& band, std::byte* target, Index first, Index end,
                               Prefetcher& prefetcher) {
    const Index run = band.rows * plan_.width;
    const bool has_ends = band.starts_task || band.ends_task;
    const Index ahead = end - first;
    std::byte* from = buffer_ + kCacheLine;
    const Index pitch = pitch_;
    if (plan_.columns_start_on_lines && run % kCacheLine == 0) {
      for (Index column = first; column < end; ++column, from += pitch) {
        std::byte* to = target + column_offsets_[column];
        for (Index done = 0; done < run; done += kCacheLine) {
          prefetcher.Step();
          StreamLine(from + done, to + done);
        }
      }
      return;
    }
    for (Index column = first; column < end; ++column, from += pitch) {
      if (has_ends && column + ahead < band.task.columns) {
        std::byte* later = target + column_offsets_[column + ahead];
        if (band.starts_task && LineOffset(later) != 0) __builtin_prefetch(later, 1);
        if (band.ends_task && LineOffset(later + run) != 0) __builtin_prefetch(later + run - 1, 1);
      }
      Flush(from, target + column_offsets_[column], run, rests_[column], !band.starts_task,
            !band.ends_task, prefetcher);
    }
  }

  // Columns that lie end to end are one run, also from one strip to the next.
  HWY_INLINE void FlushPacked(std::byte* target, Index first, Index end, Index run,
                              Prefetcher& prefetcher) {
    for (Index column = first; column < end;) {
      Index stop = plan_.columns.size() == 1 ? end : column + 1;
      while (stop < end && column_offsets_[stop] == column_offsets_[stop - 1] + run) ++stop;
      const Index size = (stop - column) * run;
      const bool continues = std::exchange(packed_goes_on_, false);
      packed_goes_on_ = stop == end && size >= kCacheLine && stop < packed_columns_ &&
                        column_offsets_[stop] == column_offsets_[stop - 1] + run;
      Flush(buffer_ + kCacheLine + (column - first) * run, target + column_offsets_[column], size,
            rests_[0], continues, packed_goes_on_, prefetcher);
      column = stop;
    }
  }

  static constexpr Index kMostColumns = LongestPiece(CopyPlan::kMostColumns);

  const CopyPlan& plan_;
  CopyTasks tasks_;
  Index tasks_left_;
  const StripFunction move_;
  const OffsetLister<&Loop::source_stride> row_lister_;
  const OffsetLister<&Loop::target_stride> column_lister_;
  const std::uint8_t* shuffles_ = nullptr;

  CopyTask task_{};
  Index rows_left_ = 0;
  Band bands_[2];

  Index first_listed_ = 0;
  Index listed_ = 0;
  Index column_shift_ = 0;
  Index column_offsets_[kMostColumns];

  Index pitch_ = 0;
  Index pitched_ = 0;
  Index packed_columns_ = 0;
  bool packed_goes_on_ = false;
  Index buffer_offsets_[kMostColumns];
  alignas(kCacheLine) std::byte buffer_[kCacheLine + CopyPlan::kStripBytes];
  alignas(kCacheLine) std::byte rests_[kMostColumns][kCacheLine];
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
