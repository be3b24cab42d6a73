// The kernels that transpose a matrix whose sides both have at least 16 bytes.
#if defined(REAXIS_KERNELS_COPY_TRANSPOSES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_TRANSPOSES_INL_H_
#undef REAXIS_KERNELS_COPY_TRANSPOSES_INL_H_
#else
#define REAXIS_KERNELS_COPY_TRANSPOSES_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kernels/copy/move.h"
#include "core/kernels/copy/prefetcher-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// A part is 16 bytes of a vector, which Highway calls a block. Kernels that load or store each part
// on its own take two at a time. Four would be no faster, since the loads and stores are as many.
using OnePart = hn::FixedTag<std::uint8_t, kShuffleBytes>;
using TwoParts = hn::CappedTag<std::uint8_t, 2 * kShuffleBytes>;
using AllParts = hn::ScalableTag<std::uint8_t>;

template <typename D>
inline constexpr Index kParts = sizeof(hn::Vec<D>) / kShuffleBytes;

// A vector of one part ignores `upper`.
template <typename D>
HWY_INLINE hn::Vec<D> LoadParts(D d, const std::byte* lower, const std::byte* upper) {
  if constexpr (kParts<D> == 1) {
    return hn::LoadU(d, Bytes(lower));
  } else {
    return hn::Combine(d, hn::LoadU(OnePart(), Bytes(upper)), hn::LoadU(OnePart(), Bytes(lower)));
  }
}

template <typename D>
HWY_INLINE void StoreParts(hn::Vec<D> v, D d, std::byte* lower, std::byte* upper) {
  if constexpr (kParts<D> == 1) {
    hn::StoreU(v, d, Bytes(lower));
  } else {
    hn::StoreU(hn::LowerHalf(OnePart(), v), OnePart(), Bytes(lower));
    hn::StoreU(hn::UpperHalf(OnePart(), v), OnePart(), Bytes(upper));
  }
}

// The same part of each of these vectors is a row of a square, and this transposes every such
// square. As many perfect shuffles as an index has bits swap the two indices.
template <typename D, Index kSide>
HWY_INLINE void TransposeWithinParts(D d, hn::Vec<D> (&v)[kSide]) {
  if constexpr (kSide > 1) {
    const hn::Repartition<hwy::UnsignedFromSize<kShuffleBytes / kSide>, D> elements;
#pragma GCC unroll 4
    for (Index bit = 1; bit < kSide; bit *= 2) {
      hn::Vec<D> shuffled[kSide];
#pragma GCC unroll 8
      for (Index i = 0; i < kSide / 2; ++i) {
        const auto a = hn::BitCast(elements, v[i]);
        const auto b = hn::BitCast(elements, v[i + kSide / 2]);
        shuffled[2 * i] = hn::BitCast(d, hn::InterleaveLower(elements, a, b));
        shuffled[2 * i + 1] = hn::BitCast(d, hn::InterleaveUpper(elements, a, b));
      }
#pragma GCC unroll 16
      for (Index i = 0; i < kSide; ++i) v[i] = shuffled[i];
    }
  }
}

// Transposes the square of parts that these vectors are the rows of.
template <typename D>
HWY_INLINE void TransposeParts(D d, hn::Vec<D> (&v)[kParts<D>]) {
  if constexpr (kParts<D> == 4) {
    for (Index i = 0; i < 4; i += 2) {
      const auto even = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(v[i + 1]), v[i]);
      v[i + 1] = hn::OddEvenBlocks(v[i + 1], hn::SwapAdjacentBlocks(v[i]));
      v[i] = even;
    }
  }
  constexpr Index kHalf = kParts<D> / 2;
  for (Index i = 0; i < kHalf; ++i) {
    const auto lower = hn::ConcatLowerLower(d, v[i + kHalf], v[i]);
    v[i + kHalf] = hn::ConcatUpperUpper(d, v[i + kHalf], v[i]);
    v[i] = lower;
  }
}

// A square of one vector a side. It is transposed within parts, which is cheap everywhere, and then
// the parts themselves are.
template <Index kWidth, typename D>
struct Square {
  static constexpr Index kInPart = kShuffleBytes / kWidth;
  static constexpr Index kRows = kInPart * kParts<D>;
  static constexpr Index kColumns = kRows;

  static HWY_INLINE void Transpose(const std::byte* source, const Index* rows,
                                   std::byte* destination, const Index* columns, bool /*is_first*/,
                                   L1Prefetcher& prefetcher) {
    constexpr Index kBytes = sizeof(hn::Vec<D>);
    const D d;
    const hn::Repartition<std::uint32_t, D> words;
    hn::Vec<D> square[kParts<D>][kInPart];
#pragma GCC unroll 4
    for (Index part = 0; part < kParts<D>; ++part) {
#pragma GCC unroll 16
      for (Index i = 0; i < kInPart; ++i) {
        square[part][i] = hn::LoadU(d, Bytes(source + rows[part * kInPart + i]));
      }
      TransposeWithinParts(d, square[part]);
      prefetcher.KeepUp<kInPart * kBytes>();
    }
#pragma GCC unroll 16
    for (Index i = 0; i < kInPart; ++i) {
      hn::Vec<decltype(words)> v[kParts<D>];
      for (Index part = 0; part < kParts<D>; ++part) v[part] = hn::BitCast(words, square[part][i]);
      TransposeParts(words, v);
      for (Index part = 0; part < kParts<D>; ++part) {
        hn::StoreU(hn::BitCast(d, v[part]), d, Bytes(destination + columns[part * kInPart + i]));
      }
    }
  }
};

// A vector of rows and one part of columns.
template <Index kWidth, typename D>
struct Tall {
  static constexpr Index kColumns = kShuffleBytes / kWidth;
  static constexpr Index kRows = kColumns * kParts<D>;

  static HWY_INLINE void Transpose(const std::byte* source, const Index* rows,
                                   std::byte* destination, const Index* columns, bool /*is_first*/,
                                   L1Prefetcher& prefetcher) {
    const D d;
    hn::Vec<D> v[kColumns];
#pragma GCC unroll 16
    for (Index i = 0; i < kColumns; ++i) {
      v[i] = LoadParts(d, source + rows[i], source + rows[kRows - kColumns + i]);
    }
    TransposeWithinParts(d, v);
#pragma GCC unroll 16
    for (Index i = 0; i < kColumns; ++i) hn::StoreU(v[i], d, Bytes(destination + columns[i]));
    prefetcher.KeepUp<sizeof(v)>();
  }
};

// One part of rows and a vector of columns.
template <Index kWidth, typename D>
struct Wide {
  static constexpr Index kRows = kShuffleBytes / kWidth;
  static constexpr Index kColumns = kRows * kParts<D>;

  static HWY_INLINE void Transpose(const std::byte* source, const Index* rows,
                                   std::byte* destination, const Index* columns, bool /*is_first*/,
                                   L1Prefetcher& prefetcher) {
    const D d;
    hn::Vec<D> v[kRows];
#pragma GCC unroll 16
    for (Index i = 0; i < kRows; ++i) v[i] = hn::LoadU(d, Bytes(source + rows[i]));
    TransposeWithinParts(d, v);
#pragma GCC unroll 16
    for (Index i = 0; i < kRows; ++i) {
      StoreParts(v[i], d, destination + columns[i], destination + columns[kColumns - kRows + i]);
    }
    prefetcher.KeepUp<sizeof(v)>();
  }
};

// Four columns of 3-byte elements, as when an image is turned, and four rows for each part. The
// elements are padded to words, transposed and packed again. A load takes four bytes more than it
// needs, from before the columns unless they are the first.
template <Index kWidth, typename D>
struct Pixels {
  static constexpr Index kColumns = 4;
  static constexpr Index kRows = kColumns * kParts<D>;

  static HWY_INLINE void Transpose(const std::byte* source, const Index* rows,
                                   std::byte* destination, const Index* columns, bool is_first,
                                   L1Prefetcher& prefetcher) {
    constexpr Index kSide = kColumns;
    constexpr Index kPackedBytes = kColumns * kWidth;
    alignas(kShuffleBytes) static constexpr std::uint8_t kPad[2][kShuffleBytes] = {
        {4, 5, 6, 0, 7, 8, 9, 0, 10, 11, 12, 0, 13, 14, 15, 0},
        {0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0}};
    alignas(kShuffleBytes) static constexpr std::uint8_t kPack[kShuffleBytes] = {
        0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14};
    const D d;
    if (!is_first) source -= kShuffleBytes - kPackedBytes;
    const auto pad = hn::LoadDup128(d, kPad[is_first]);
    hn::Vec<D> v[kSide];
    for (Index i = 0; i < kSide; ++i) {
      const Index upper = rows[(kParts<D> - 1) * kSide + i];
      v[i] = hn::TableLookupBytes(LoadParts(d, source + rows[i], source + upper), pad);
    }
    TransposeWithinParts(d, v);
    for (Index i = 0; i < kSide; ++i) {
      const auto packed = hn::TableLookupBytes(v[i], hn::LoadDup128(d, kPack));
      std::byte* const to = destination + columns[i];
      if constexpr (kParts<D> == 1) {
        hwy::CopyBytes<kPackedBytes>(&packed, to);
      } else {
        // Two stores that overlap write the six words and nothing else.
        static constexpr std::int32_t kWords[] = {0, 1, 2, 4, 2, 4, 5, 6};
        const hn::Repartition<std::uint32_t, D> words;
        const auto joined =
            hn::TableLookupLanes(hn::BitCast(words, packed), hn::SetTableIndices(words, kWords));
        StoreParts(hn::BitCast(d, joined), d, to, to + 2 * kPackedBytes - kShuffleBytes);
      }
    }
    prefetcher.KeepUp<sizeof(v)>();
  }
};

// Covers the matrix with one of the shapes above. At each edge the last overlaps the one before.
template <template <Index, typename> class ShapeOf, Index kWidth, typename D>
void TransposeMatrix(const Move& move, const std::byte* source, std::byte* destination,
                     const std::byte* upcoming, std::span<const Index> lines) {
  L1Prefetcher prefetcher(upcoming, lines);
  using Piece = ShapeOf<kWidth, D>;
  const Index* const rows = move.rows.data();
  const Index* const columns = move.columns.data();
  const Index last_row = std::ssize(move.rows) - Piece::kRows;
  const Index last_column = std::ssize(move.columns) - Piece::kColumns;
  for (const Move::Offsets repeat : move.repeats) {
    for (Index row = 0;; row = std::min(row + Piece::kRows, last_row)) {
      for (Index column = 0;; column = std::min(column + Piece::kColumns, last_column)) {
        Piece::Transpose(Opaque(source + (repeat.source + column * kWidth)), Opaque(rows + row),
                         Opaque(destination + (repeat.destination + row * kWidth)),
                         Opaque(columns + column), column == 0, prefetcher);
        if (column == last_column) break;
      }
      if (row == last_row) break;
    }
  }
  prefetcher.Finish();
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
