// Cuts an update into calls of its kernel. None of this depends on the op or the instruction set,
// so it is compiled once.
#include "core/kernels/fold/update.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/tensor/shape.h"

namespace reaxis {
namespace {

using folding::kMostVectorLanes;
using folding::Lookahead;
using Operand = FoldRows::Operand;
using Detours = std::array<Index, Lookahead::kDetours>;

// A kernel sweeps its rows once for every few vectors, so they have to stay in L1 meanwhile.
constexpr Index kBytesPerCall = 8 << 10;
// Long rows are taken a few at a time. More would outnumber the ways of L1 when the stride is a
// power of two, and fewer would spend the time on loading and storing state.
constexpr Index kMostLongRows = 12;
// Prefetching this far ahead covers the latency of memory.
constexpr Index kLatencyBytes = 4 << 10;
// An operand up to this size is copied if there is no room to read past its end.
constexpr Index kLargestCopy = 4 << 10;

constexpr Detours kNoDetours{};

// Makes a prefetch of consecutive addresses visit four pages in turn.
constexpr Detours kFourPages = [] {
  constexpr Index kStepsPerPage = 4096 / Lookahead::kDetourBytes;
  Detours detours{};
  for (Index i = 0; i < Lookahead::kDetours; ++i) {
    const Index step = i % (4 * kStepsPerPage);
    detours[i] = (step % 4 * kStepsPerPage + step / 4 - step) * Lookahead::kDetourBytes;
  }
  return detours;
}();

// Intel's servers deliver several streams a fifth faster than one, and their L2 can wait for
// several times as many lines as their L1. AMD's are quickest with a single stream, fetched into
// L1.
bool PrefersSeveralStreams() {
#if defined(__x86_64__)
  return __builtin_cpu_is("intel");
#else
  return false;
#endif
}

std::uintptr_t Address(const std::byte* at) { return reinterpret_cast<std::uintptr_t>(at); }

// One operand of some rows. `size` is that of an element, or 0 for a mask with a byte for each row.
struct Reading {
  Index RowBytes() const { return size == 0 ? 1 : rows.width * size; }
  bool HasAdjacentRows() const { return operand.row_stride == RowBytes(); }

  // From the first byte of a batch to its last, if each row were read in multiples of `lanes`.
  Index BatchSpan(Index lanes = 1) const {
    const auto bytes = [&](Index width) { return size == 0 ? 1 : RoundUp(width, lanes) * size; };
    const Index whole = (rows.rows - 1) * operand.row_stride + bytes(rows.width);
    if (rows.tail == 0) return whole;
    return std::max(whole, rows.rows * operand.row_stride + bytes(rows.tail));
  }
  Index Span(Index lanes = 1) const {
    return (rows.batches - 1) * operand.batch_stride + BatchSpan(lanes);
  }
  bool Overruns() const {
    return operand.data != nullptr && Span(kMostVectorLanes) > operand.limit - operand.data;
  }

  const FoldRows& rows;
  const Operand& operand;
  Index size;
};

// Moves on to a later element of every operand.
void Advance(FoldRows& rows, Index size, Index batches, Index row_count, Index lanes) {
  for (Operand* operand : {&rows.x, &rows.y, &rows.mask}) {
    if (operand->data == nullptr) continue;
    const Index width = operand != &rows.mask ? size : rows.mask_is_by_row ? 0 : 1;
    const Index bytes =
        batches * operand->batch_stride + row_count * operand->row_stride + lanes * width;
    operand->data += bytes;
    if (operand->is_in_cache && operand->upcoming != nullptr) operand->upcoming += bytes;
  }
  rows.first_index += row_count * rows.index_step;
  rows.starts = rows.starts && row_count == 0;
}

// Decides what each call prefetches of one operand: what a later call will read, in the order that
// memory serves best, whatever the order of reading.
class Scout {
 public:
  // `first` is the first call, and none is larger. The kernel touches about `touched` bytes at
  // once.
  Scout(const Reading& first, Index rows_in_all, Index touched) {
    const FoldRows& rows = first.rows;
    const Operand& operand = first.operand;
    if (operand.data == nullptr) return;
    const bool has_adjacent_batches =
        rows.batches == 1 ||
        (operand.batch_stride > 0 && operand.batch_stride < 2 * first.BatchSpan());
    is_one_stretch_ = operand.is_in_cache ||
                      ((first.HasAdjacentRows() || rows_in_all == 1) && has_adjacent_batches);
    distance_ = touched + kLatencyBytes + (PrefersSeveralStreams() ? 3 * 4096 : 0);
    if (!is_one_stretch_) ListPieces(rows, operand, first.RowBytes());
  }

  // For the first of the calls that read `whole`, after which the reading goes on at `upcoming`.
  Lookahead Start(const Reading& whole, const std::byte* upcoming) {
    const Operand& operand = whole.operand;
    const std::uintptr_t here = Address(operand.data);
    const Index span = whole.Span();
    upcoming_ = upcoming != nullptr ? Address(upcoming) : here + span;
    if (!is_one_stretch_) {
      return {.bytes = pieces_ * Lookahead::kDetourBytes, .detours = detours_.data()};
    }
    const Index* detours = (PrefersSeveralStreams() ? kFourPages : kNoDetours).data();
    if (operand.is_in_cache) {
      const bool is_known = operand.upcoming != nullptr;
      return {.cursor = is_known ? Address(operand.upcoming) : here, .detours = detours};
    }
    const std::uintptr_t jump = upcoming_ - (here + span);
    return {.cursor = here + (jump == 0 ? distance_ : std::min(distance_, span)),
            .jump_at = here + span,
            .jump = jump,
            .detours = detours};
  }

  // Turns from one call to the next, which reads `part`.
  void Aim(Lookahead& lookahead, const Reading& part, bool is_last) const {
    lookahead.into_l1 = !PrefersSeveralStreams() && !part.operand.is_in_cache;
    if (is_one_stretch_) {
      lookahead.cursor += std::exchange(lookahead.bytes, part.Span());
    } else {
      const Index bytes = part.rows.rows * part.operand.row_stride;
      lookahead.base = is_last ? upcoming_ : Address(part.operand.data) + bytes;
    }
  }

 private:
  static constexpr Index kMostPieces = Lookahead::kDetours;

  // For rows that lie apart: leads the cursor to each piece of each row in turn.
  void ListPieces(const FoldRows& rows, const Operand& operand, Index row_bytes) {
    struct Loop {
      Index count;
      Index stride;
    };
    Loop outer{operand.row_stride == 0 ? 1 : rows.rows, operand.row_stride};
    Loop inner{CeilDiv(row_bytes, Lookahead::kDetourBytes), Lookahead::kDetourBytes};
    if (PrefersSeveralStreams()) std::swap(outer, inner);
    const Index batches = operand.batch_stride == 0 ? 1 : rows.batches;
    Index piece = 0;
    for (Index batch = 0; batch < batches && piece < kMostPieces; ++batch) {
      for (Index i = 0; i < outer.count && piece < kMostPieces; ++i) {
        const Index start = batch * operand.batch_stride + i * outer.stride;
        for (Index j = 0; j < inner.count && piece < kMostPieces; ++j, ++piece) {
          detours_[piece] = start + j * inner.stride - piece * Lookahead::kDetourBytes;
        }
      }
    }
    // The cursor's pace is rounded up, so it goes a little further.
    std::fill(detours_.begin() + piece, detours_.end(), 0);
    pieces_ = piece;
  }

  bool is_one_stretch_ = false;
  Index distance_ = 0;
  std::uintptr_t upcoming_ = 0;
  Index pieces_ = 0;
  Detours detours_;
};

class Updater {
 public:
  explicit Updater(const Reducer& reducer) : reducer_(reducer), size_(ElementSize(reducer.input)) {}

  // Calls the kernel on a few KiB of rows at a time.
  void Run(const State& state, const FoldRows& rows) const {
    const bool adjacent = Reading{rows, rows.x, size_}.HasAdjacentRows();
    const bool is_one_sweep = adjacent && rows.width == reducer_.lanes_together;
    const Index most_rows = is_one_sweep ? rows.rows : RowsPerCall(rows, adjacent);
    // A long batch is read to its end before the next, if it is one stretch of memory.
    const bool is_long = most_rows < rows.rows || rows.rows * rows.x.row_stride > kBytesPerCall;
    const Index batches =
        adjacent && is_long && rows.width >= reducer_.lanes_together ? 1 : rows.batches;
    folding::UpdateCall call{rows, &reducer_.options};
    FoldRows& part = call.rows;
    part.batches = batches;
    part.rows = most_rows;
    const Index side_by_side = std::min(CeilDiv(reducer_.lanes_together, rows.width), batches);
    const Index touched = is_one_sweep ? 0 : side_by_side * most_rows * rows.width * size_;
    Scout x({part, part.x, size_}, rows.rows, touched);
    Scout y({part, part.y, size_}, rows.rows, touched);
    const bool has_y = rows.y.data != nullptr;

    for (Index batch = 0; batch < rows.batches; batch += batches) {
      part = rows;
      part.batches = batches;
      Advance(part, size_, batch, 0, 0);
      const bool is_last_batch = batch + batches == rows.batches;
      const auto upcoming = [&](const Operand& operand) {
        return is_last_batch ? operand.upcoming : operand.data + operand.batch_stride;
      };
      call.x = x.Start({part, part.x, size_}, upcoming(part.x));
      if (has_y) call.y = y.Start({part, part.y, size_}, upcoming(part.y));
      const bool is_safe = FindOverrun(part) == nullptr;
      const State lanes = state.From(batch * rows.batch_lanes);
      for (Index left = rows.rows;; Advance(part, size_, 0, most_rows, 0)) {
        left -= part.rows = std::min(most_rows, left);
        part.tail = left == 0 ? rows.tail : 0;
        x.Aim(call.x, {part, part.x, size_}, left == 0);
        if (has_y) y.Aim(call.y, {part, part.y, size_}, left == 0);
        is_safe ? reducer_.update(lanes, call) : CallSafely(lanes, call);
        if (left == 0) break;
      }
    }
  }

 private:
  Index RowsPerCall(const FoldRows& rows, bool adjacent) const {
    const Index fewest = std::clamp<Index>(2 * reducer_.lane_fields * reducer_.lane_width / size_,
                                           PrefersSeveralStreams() ? 8 : 4, kMostLongRows);
    if (rows.rows <= fewest) return rows.rows;
    const Index row_bytes = rows.width * size_ * (adjacent ? 1 : rows.batches);
    if (rows.rows * row_bytes <= kBytesPerCall) return rows.rows;
    return CeilDiv(rows.rows, CeilDiv(rows.rows, std::max(kBytesPerCall / row_bytes, fewest)));
  }

  Reading ReadingOf(const FoldRows& rows, const Operand& operand) const {
    return {rows, operand, &operand != &rows.mask ? size_ : rows.mask_is_by_row ? 0 : 1};
  }

  Operand* FindOverrun(FoldRows& rows) const {
    if ((rows.width | rows.tail) % kMostVectorLanes == 0) return nullptr;
    for (Operand* operand : {&rows.x, &rows.y, &rows.mask}) {
      if (ReadingOf(rows, *operand).Overruns()) return operand;
    }
    return nullptr;
  }

  // Vectors reach past the end of a row. Where that would pass an operand's limit, the rows are
  // halved until the part at fault is small enough to be read from a copy.
  void CallSafely(const State& state, folding::UpdateCall call) const {
    Operand* const operand = FindOverrun(call.rows);
    if (operand == nullptr) return reducer_.update(state, call);
    const Reading reading = ReadingOf(call.rows, *operand);
    if (reading.Span() > kLargestCopy) return CallOnHalves(state, call, reading);
    CallOnCopy(state, call, *operand, reading.Span());
  }

  [[gnu::noinline]] void CallOnCopy(const State& state, folding::UpdateCall& call, Operand& operand,
                                    Index bytes) const {
    constexpr Index kRoom = kMostVectorLanes * State::kWidestField;
    std::byte copy[kLargestCopy + kRoom];
    std::memcpy(copy, operand.data, bytes);
    std::memset(copy + bytes, 0, kRoom);
    operand.data = copy;
    operand.limit = copy + bytes + kRoom;
    CallSafely(state, call);
  }

  void CallOnHalves(const State& state, folding::UpdateCall& call, const Reading& reading) const {
    folding::UpdateCall later = call;
    later.x.bytes = later.y.bytes = 0;
    FoldRows& first = call.rows;
    FoldRows& second = later.rows;
    const Index across_batches = (first.batches - 1) * reading.operand.batch_stride;
    const Index across_rows = (first.rows - 1) * reading.operand.row_stride;
    Index lane = 0;
    if (first.rows > 1 && across_rows >= across_batches) {
      first.rows /= 2;
      first.tail = 0;
      second.rows -= first.rows;
      Advance(second, size_, 0, first.rows, 0);
    } else if (first.batches > 1) {
      first.batches /= 2;
      second.batches -= first.batches;
      Advance(second, size_, first.batches, 0, 0);
      lane = first.batches * first.batch_lanes;
    } else if (first.tail > 0) {
      second.width = std::exchange(first.tail, 0);
      second.tail = 0;
      Advance(second, size_, 0, 1, 0);
    } else {
      lane = first.width = first.width / kMostVectorLanes * kMostVectorLanes;
      second.width -= lane;
      Advance(second, size_, 0, 0, lane);
    }
    CallSafely(state, call);
    CallSafely(state.From(lane), later);
  }

  const Reducer& reducer_;
  const Index size_;
};

}  // namespace

void Reducer::Update(const State& state, const FoldRows& rows) const {
  Updater(*this).Run(state, rows);
}

}  // namespace reaxis
