// The ways to transpose one strip of a matrix.
#if defined(REAXIS_KERNELS_STRIPS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_STRIPS_INL_H_
#undef REAXIS_KERNELS_STRIPS_INL_H_
#else
#define REAXIS_KERNELS_STRIPS_INL_H_
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "core/kernels/copy/copy.h"
#include "core/kernels/copy/move-inl.h"
#include "core/kernels/copy/shuffles.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

// Element (row, column) goes from source + row_offsets[row] + column * width to
// target + column_offsets[column] + row * width.
struct Strip {
  const std::byte* source;
  const Index* row_offsets;  // Only the first, where the rows lie end to end.
  Index rows;
  std::byte* target;
  const Index* column_offsets;  // Likewise.
  Index columns;
  Index width;
  const std::uint8_t* shuffles;
};

using StripFunction = void (*)(const Strip&);

// Byte shuffles take two blocks at a time. Four would be no faster, since the widest vectors have
// half as many ports.
using OneBlock = hn::FixedTag<std::uint8_t, kBlockBytes>;
using TwoBlocks = hn::CappedTag<std::uint8_t, 2 * kBlockBytes>;

template <typename D>
inline constexpr Index kBlocks = sizeof(hn::Vec<D>) / kBlockBytes;

// A vector of one block ignores `upper`.
template <typename D>
HWY_INLINE hn::Vec<D> LoadBlocks(D d, const std::byte* lower, const std::byte* upper) {
  if constexpr (kBlocks<D> == 1) {
    return hn::LoadU(d, Bytes(lower));
  } else {
    return hn::Combine(d, hn::LoadU(OneBlock(), Bytes(upper)), hn::LoadU(OneBlock(), Bytes(lower)));
  }
}

template <typename D>
HWY_INLINE void StoreBlocks(hn::Vec<D> v, D d, std::byte* lower, std::byte* upper) {
  if constexpr (kBlocks<D> == 1) {
    hn::StoreU(v, d, Bytes(lower));
  } else {
    hn::StoreU(hn::LowerHalf(OneBlock(), v), OneBlock(), Bytes(lower));
    hn::StoreU(hn::UpperHalf(OneBlock(), v), OneBlock(), Bytes(upper));
  }
}

// Transposes the square that each block of these vectors is a row of. As many perfect shuffles as
// an index has bits swap the two indices.
template <typename D, Index kSide>
HWY_INLINE void TransposeInBlocks(D d, hn::Vec<D> (&v)[kSide]) {
#pragma GCC unroll 4
  for (Index bit = 1; bit < kSide; bit *= 2) {
    hn::Vec<D> shuffled[kSide];
#pragma GCC unroll 8
    for (Index i = 0; i < kSide / 2; ++i) {
      shuffled[2 * i] = hn::InterleaveLower(d, v[i], v[i + kSide / 2]);
      shuffled[2 * i + 1] = hn::InterleaveUpper(d, v[i], v[i + kSide / 2]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < kSide; ++i) v[i] = shuffled[i];
  }
}

// Swaps the blocks of kBlocks vectors, `step` apart, as a transposition would.
template <typename D>
HWY_INLINE void TransposeBlocks(D d, hn::Vec<D>* v, Index step) {
  if constexpr (kBlocks<D> == 4) {
    for (Index i = 0; i < 4 * step; i += 2 * step) {
      const auto even = hn::OddEvenBlocks(hn::SwapAdjacentBlocks(v[i + step]), v[i]);
      v[i + step] = hn::OddEvenBlocks(v[i + step], hn::SwapAdjacentBlocks(v[i]));
      v[i] = even;
    }
  }
  const Index half = kBlocks<D> / 2 * step;
  for (Index i = 0; i < half; i += step) {
    const auto lower = hn::ConcatLowerLower(d, v[i + half], v[i]);
    v[i + half] = hn::ConcatUpperUpper(d, v[i + half], v[i]);
    v[i] = lower;
  }
}

// Transposes a square whose side is one vector: first within blocks, which is cheap everywhere, and
// then the blocks themselves.
template <Index kWidth, typename D>
HWY_INLINE void TransposeSquare(D d, const std::byte* source, const Index* row_offsets,
                                std::byte* target, const Index* column_offsets) {
  constexpr Index kInBlock = kBlockBytes / kWidth;
  constexpr Index kSide = kInBlock * kBlocks<D>;
  const hn::Repartition<hwy::UnsignedFromSize<std::min<Index>(kWidth, 8)>, D> elements;
  const hn::Repartition<std::uint32_t, D> words;
  hn::Vec<decltype(words)> square[kSide];
#pragma GCC unroll 4
  for (Index first = 0; first < kSide; first += kInBlock) {
    hn::Vec<decltype(elements)> v[kInBlock];
#pragma GCC unroll 16
    for (Index i = 0; i < kInBlock; ++i) {
      v[i] = hn::BitCast(elements, hn::LoadU(d, Bytes(source + row_offsets[first + i])));
    }
    TransposeInBlocks(elements, v);
#pragma GCC unroll 16
    for (Index i = 0; i < kInBlock; ++i) square[first + i] = hn::BitCast(words, v[i]);
  }
#pragma GCC unroll 16
  for (Index i = 0; i < kInBlock; ++i) {
    TransposeBlocks(words, square + i, kInBlock);
#pragma GCC unroll 4
    for (Index column = i; column < kSide; column += kInBlock) {
      hn::StoreU(hn::BitCast(d, square[column]), d, Bytes(target + column_offsets[column]));
    }
  }
}

// Takes the widest vector that fits both sides. At each edge the last square overlaps the one
// before.
template <Index kWidth, Index kBytes = hn::MaxLanes(hn::ScalableTag<std::uint8_t>())>
void TransposeStrip(const Strip& given) {
  constexpr Index kSide = kBytes / kWidth;
  if constexpr (kBytes > kBlockBytes) {
    if (std::min(given.rows, given.columns) < kSide) {
      return TransposeStrip<kWidth, kBytes / 2>(given);
    }
  }
  const Strip strip = given;  // Stores of bytes could change what a reference points to.
  for (Index next_row = 0; next_row < strip.rows; next_row += kSide) {
    const Index row = std::min(next_row, strip.rows - kSide);
    for (Index next_column = 0; next_column < strip.columns; next_column += kSide) {
      const Index column = std::min(next_column, strip.columns - kSide);
      TransposeSquare<kWidth>(hn::FixedTag<std::uint8_t, kBytes>(), strip.source + column * kWidth,
                              strip.row_offsets + row, strip.target + row * kWidth,
                              strip.column_offsets + column);
    }
  }
}

// With kFixed streams the shuffles stay in registers; 0 takes the number from the strip.
template <Index kFixed, bool kInterleave>
void ShuffleStrip(const Strip& given) {
  const TwoBlocks d;
  constexpr Index kBytes = kBlocks<TwoBlocks> * kBlockBytes;
  constexpr Index kMostStreams = kFixed > 0 ? kFixed : kBlockBytes - 1;
  const Strip strip = given;
  const Index streams = kFixed > 0 ? kFixed : kInterleave ? strip.rows : strip.columns;
  const Index stream_bytes = (kInterleave ? strip.columns : strip.rows) * strip.width;
  const Index upper = (kBlocks<TwoBlocks> - 1) * streams * kBlockBytes;
  hn::Vec<TwoBlocks> shuffles[kMostStreams * kMostStreams];
  for (Index i = 0; i < streams * streams; ++i) {
    shuffles[i] = hn::LoadDup128(d, strip.shuffles + i * kBlockBytes);
  }
  Index offsets[kMostStreams];
  std::copy_n(kInterleave ? strip.row_offsets : strip.column_offsets, streams, offsets);
  const Index packed_start = kInterleave ? strip.column_offsets[0] : strip.row_offsets[0];

  for (Index next = 0; next < stream_bytes; next += kBytes) {
    const Index at = std::min(next, stream_bytes - kBytes);
    const Index packed = packed_start + at * streams;
    hn::Vec<TwoBlocks> inputs[kMostStreams];
    for (Index i = 0; i < streams; ++i) {
      if constexpr (kInterleave) {
        inputs[i] = hn::LoadU(d, Bytes(strip.source + (offsets[i] + at)));
      } else {
        const std::byte* block = strip.source + (packed + i * kBlockBytes);
        inputs[i] = LoadBlocks(d, block, block + upper);
      }
    }
    for (Index out = 0; out < streams; ++out) {
      auto v = hn::Zero(d);
      for (Index i = 0; i < streams; ++i) {
        v = hn::Or(v, hn::TableLookupBytesOr0(inputs[i], shuffles[out * streams + i]));
      }
      if constexpr (kInterleave) {
        std::byte* block = strip.target + (packed + out * kBlockBytes);
        StoreBlocks(v, d, block, block + upper);
      } else {
        hn::StoreU(v, d, Bytes(strip.target + (offsets[out] + at)));
      }
    }
  }
}

template <typename Mover>
struct ElementStrip {
  static void Run(const Strip& given) {
    const Strip strip = given;
    const Index width = Mover::Width(strip.width);
    for (Index column = 0; column < strip.columns; ++column) {
      const std::byte* source = strip.source + column * width;
      std::byte* target = strip.target + strip.column_offsets[column];
      // Short of the last row and column, what lies past an element may be read and overwritten.
      const Index loose = column + 1 < strip.columns ? strip.rows - 1 : 0;
#pragma GCC unroll 4
      for (Index row = 0; row < loose; ++row) {
        Mover::MoveLoosely(source + strip.row_offsets[row], target + row * width, width);
      }
      for (Index row = loose; row < strip.rows; ++row) {
        Mover::Move(source + strip.row_offsets[row], target + row * width, width);
      }
    }
  }
};

// For elements of three bytes, as when an image is turned: squares of four are padded to words,
// transposed and packed again. Each load and store takes four bytes more than it needs, so the last
// rows and columns go one by one.
inline void PixelStrip(const Strip& given) {
  constexpr Index kWidth = 3;
  constexpr Index kSide = 4;
  static constexpr std::uint8_t kPad[] = {0, 1, 2, 0, 3, 4, 5, 0, 6, 7, 8, 0, 9, 10, 11, 0};
  static constexpr std::uint8_t kPack[] = {0, 1, 2, 4, 5, 6, 8, 9, 10, 12, 13, 14, 0, 0, 0, 0};
  const TwoBlocks d;
  const hn::Repartition<std::uint32_t, TwoBlocks> words;
  constexpr Index kHeight = kSide * kBlocks<TwoBlocks>;
  const Strip strip = given;
  const Index rows = std::max<Index>(strip.rows - 2, 0) / kHeight * kHeight;
  const Index columns = std::max<Index>(strip.columns - 2, 0) / kSide * kSide;
  for (Index row = 0; row < rows; row += kHeight) {
    const Index* offsets = strip.row_offsets + row;
    for (Index column = 0; column < columns; column += kSide) {
      const std::byte* source = strip.source + column * kWidth;
      hn::Vec<decltype(words)> v[kSide];
      for (Index i = 0; i < kSide; ++i) {
        const auto bytes =
            LoadBlocks(d, source + offsets[i], source + offsets[kHeight - kSide + i]);
        v[i] = hn::BitCast(words, hn::TableLookupBytes(bytes, hn::LoadDup128(d, kPad)));
      }
      TransposeInBlocks(words, v);
      for (Index i = 0; i < kSide; ++i) {
        std::byte* target = strip.target + strip.column_offsets[column + i] + row * kWidth;
        StoreBlocks(hn::TableLookupBytes(hn::BitCast(d, v[i]), hn::LoadDup128(d, kPack)), d, target,
                    target + kSide * kWidth);
      }
    }
  }
  Strip below = strip;
  below.row_offsets += rows;
  below.rows -= rows;
  below.target += rows * kWidth;
  below.columns = columns;
  ElementStrip<OverlapMover<2>>::Run(below);
  Strip beside = strip;
  beside.source += columns * kWidth;
  beside.column_offsets += columns;
  beside.columns -= columns;
  ElementStrip<OverlapMover<2>>::Run(beside);
}

template <bool kInterleave>
StripFunction ShuffleStripFor(Index streams) {
  if (streams == 2) return &ShuffleStrip<2, kInterleave>;
  if (streams == 3) return &ShuffleStrip<3, kInterleave>;
  if (streams == 4) return &ShuffleStrip<4, kInterleave>;
  if (streams == 5) return &ShuffleStrip<5, kInterleave>;
  if (streams == 6) return &ShuffleStrip<6, kInterleave>;
  if (streams == 7) return &ShuffleStrip<7, kInterleave>;
  return &ShuffleStrip<0, kInterleave>;
}

inline StripFunction StripFunctionFor(const CopyPlan& plan) {
  using Kind = CopyPlan::Kind;
  if (plan.kind == Kind::kInterleave) return ShuffleStripFor<true>(plan.row_cut.count);
  if (plan.kind == Kind::kDeinterleave) return ShuffleStripFor<false>(plan.column_cut.count);
  if (plan.width == 3) return &PixelStrip;
  if (plan.kind == Kind::kElements) return ForWidth<ElementStrip>(plan.width);
  if (plan.width == 1) return &TransposeStrip<1>;
  if (plan.width == 2) return &TransposeStrip<2>;
  if (plan.width == 4) return &TransposeStrip<4>;
  return plan.width == 8 ? &TransposeStrip<8> : &TransposeStrip<16>;
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
