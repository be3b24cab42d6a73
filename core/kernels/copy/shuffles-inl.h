// The kernels that use byte shuffles, for patches with a side of at most 16 bytes.
#if defined(REAXIS_KERNELS_COPY_SHUFFLES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_SHUFFLES_INL_H_
#undef REAXIS_KERNELS_COPY_SHUFFLES_INL_H_
#else
#define REAXIS_KERNELS_COPY_SHUFFLES_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <span>

#include "core/kernels/copy/transposes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// Takes a few columns apart. Each load holds a group of rows, and a shuffle puts the group's
// elements of each column side by side. What remains is to transpose elements of kGroupWidth.
//
// A load takes `last_shift` bytes more than its group. So that none passes the end of the line, the
// last of each square takes the extra bytes before its group, and has `last_picks`.
template <Index kGroupWidth>
void Deinterleave(const Move& move, const std::byte* source, std::byte* destination,
                  const std::byte* upcoming, std::span<const Index> lines) {
  L1Prefetcher prefetcher(upcoming, lines);
  constexpr Index kSide = kShuffleBytes / kGroupWidth;
  const TwoParts d;
  const auto picks = hn::LoadDup128(d, move.picks.data());
  const auto last_picks = hn::LoadDup128(d, move.last_picks.data());
  const Index last_shift = move.last_shift;
  const Index width = move.width;
  const Index stride = move.line.source_stride;
  const Index group_stride = move.group * stride;
  const Index upper = (kParts<TwoParts> - 1) * kSide * group_stride;
  const Index step = kParts<TwoParts> * kSide * move.group;
  const Index last_row = move.line.extent - step;
  const Index* const columns = move.columns.data();
  const Index column_count = std::ssize(move.columns);
  for (const Move::Offsets repeat : move.repeats) {
    for (Index row = 0;; row = std::min(row + step, last_row)) {
      const std::byte* from = source + (repeat.source + row * stride);
      hn::Vec<TwoParts> v[kSide];
#pragma GCC unroll 16
      for (Index i = 0; i < kSide - 1; ++i, from += group_stride) {
        v[i] = hn::TableLookupBytes(LoadParts(d, from, from + upper), picks);
      }
      from -= last_shift;
      v[kSide - 1] = hn::TableLookupBytes(LoadParts(d, from, from + upper), last_picks);
      TransposeWithinParts(d, v);
      std::byte* const to = destination + (repeat.destination + row * width);
#pragma GCC unroll 16
      for (Index i = 0; i < kSide; ++i) {
        if (i < column_count) hn::StoreU(v[i], d, Bytes(to + columns[i]));
      }
      prefetcher.KeepUp<sizeof(v)>();
      if (row == last_row) break;
    }
  }
  prefetcher.Finish();
}

// Puts a few rows together, by the steps of Deinterleave in reverse.
//
// A store spoils `last_shift` bytes after its group, which the next one mends. The last of each
// square starts that much earlier instead, and takes those bytes from the group before it by
// `previous_picks`.
template <Index kGroupWidth>
void Interleave(const Move& move, const std::byte* source, std::byte* destination,
                const std::byte* upcoming, std::span<const Index> lines) {
  L1Prefetcher prefetcher(upcoming, lines);
  constexpr Index kSide = kShuffleBytes / kGroupWidth;
  const TwoParts d;
  const auto picks = hn::LoadDup128(d, move.picks.data());
  const auto last_picks = hn::LoadDup128(d, move.last_picks.data());
  const auto previous_picks = hn::LoadDup128(d, move.previous_picks.data());
  const Index last_shift = move.last_shift;
  const Index width = move.width;
  const Index stride = move.line.destination_stride;
  const Index group_stride = move.group * stride;
  const Index upper = (kParts<TwoParts> - 1) * kSide * group_stride;
  const Index step = kParts<TwoParts> * kSide * move.group;
  const Index last_column = move.line.extent - step;
  const Index* const rows = move.rows.data();
  for (const Move::Offsets repeat : move.repeats) {
    for (Index column = 0;; column = std::min(column + step, last_column)) {
      const std::byte* const from = source + (repeat.source + column * width);
      hn::Vec<TwoParts> v[kSide];
#pragma GCC unroll 16
      for (Index i = 0; i < kSide; ++i) v[i] = hn::LoadU(d, Bytes(from + rows[i]));
      TransposeWithinParts(d, v);
      std::byte* to = destination + (repeat.destination + column * stride);
#pragma GCC unroll 16
      for (Index i = 0; i < kSide - 1; ++i, to += group_stride) {
        StoreParts(hn::TableLookupBytes(v[i], picks), d, to, to + upper);
      }
      to -= last_shift;
      StoreParts(hn::Or(hn::TableLookupBytesOr0(v[kSide - 2], previous_picks),
                        hn::TableLookupBytesOr0(v[kSide - 1], last_picks)),
                 d, to, to + upper);
      prefetcher.KeepUp<sizeof(v)>();
      if (column == last_column) break;
    }
  }
  prefetcher.Finish();
}

// Moves each group of the line with one load, shuffle and store. That reverses a line, swaps or
// drops the channels of pixels, and transposes tiny matrices. A group's load lies `first_load` from
// its first position. The positions after the group at `last_start` go byte by byte, since a load
// or a store would pass the end of the line.
inline void Shuffle(const Move& move, const std::byte* source, std::byte* destination,
                    const std::byte* upcoming, std::span<const Index> lines) {
  L1Prefetcher prefetcher(upcoming, lines);
  constexpr Index kUnrolled = kCacheLine / kShuffleBytes;
  const OnePart d;
  const auto picks = hn::LoadU(d, move.picks.data());
  const Loop line = move.line;
  const Index group = move.group;
  const Index first_load = move.first_load;
  const Index last_start = move.last_start;
  const Index* const bytes = move.rows.data();
  const Index source_step = group * line.source_stride;
  const Index destination_step = group * line.destination_stride;
  // Groups that fill their 16 bytes on both sides go a whole vector at a time.
  const bool has_no_gaps =
      destination_step == kShuffleBytes && std::abs(source_step) == kShuffleBytes;
  const auto all_picks = hn::LoadDup128(AllParts(), move.picks.data());
  const Index groups = CeilDiv(last_start, group);
  for (const Move::Offsets repeat : move.repeats) {
    const std::byte* const from = source + repeat.source;
    std::byte* const to = destination + repeat.destination;
    Index load = first_load;
    Index store = 0;
    const auto shuffle_next = [&]() HWY_ATTR {
      hn::StoreU(hn::TableLookupBytes(hn::LoadU(d, Bytes(from + load)), picks), d,
                 Bytes(to + store));
      load += source_step;
      store += destination_step;
    };
    Index left = groups;
    for (; has_no_gaps && left >= kParts<AllParts>; left -= kParts<AllParts>) {
      const AllParts all;
      const Index lowest = std::min<Index>(source_step, 0) * (kParts<AllParts> - 1);
      const auto v = hn::TableLookupBytes(hn::LoadU(all, Bytes(from + (load + lowest))), all_picks);
      hn::StoreU(source_step < 0 ? hn::ReverseBlocks(all, v) : v, all, Bytes(to + store));
      load += kParts<AllParts> * source_step;
      store += kParts<AllParts> * kShuffleBytes;
      prefetcher.KeepUp();
    }
    for (; left >= kUnrolled; left -= kUnrolled) {
      for (Index i = 0; i < kUnrolled; ++i) shuffle_next();
      prefetcher.KeepUp<kCacheLine>();
    }
    for (; left > 0; --left) shuffle_next();
    load = first_load + last_start * line.source_stride;
    store = last_start * line.destination_stride;
    shuffle_next();
    prefetcher.KeepUp<kCacheLine>();
    for (Index position = last_start + group; position < line.extent; ++position) {
#pragma GCC unroll 1
      for (Index byte = 0; byte < line.destination_stride; ++byte) {
        to[store++] = from[position * line.source_stride + bytes[byte]];
      }
    }
  }
  prefetcher.Finish();
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
