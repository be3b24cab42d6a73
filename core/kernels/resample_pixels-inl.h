// Pillow's sums along the width of packed 8-bit pixels, which is most of the work of shrinking a
// photo. Each 16 bytes of a vector belong to another line, and hold four taps of one pixel. The
// processor multiplies pairs of 16 bits and adds them, so a weight is cut into two such halves.
#if defined(REAXIS_KERNELS_RESAMPLE_PIXELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_RESAMPLE_PIXELS_INL_H
#undef REAXIS_KERNELS_RESAMPLE_PIXELS_INL_H
#else
#define REAXIS_KERNELS_RESAMPLE_PIXELS_INL_H
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/kernels/resample.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

class PixelSums {
 public:
  // Makes the first results, of which the loads and stores stay within the lines, and returns how
  // many those are.
  static Index Run(const ResampledLines& lines) {
    if (lines.width < 3 || lines.source_step < lines.width || lines.source_step > 4 ||
        lines.target_step != lines.width) {
      return 0;
    }
    const auto overreaches = [&](const Taps& taps) {
      const Index last_load = taps.first - lines.reach.first + (taps.count - 1) / kTaps * kTaps;
      return last_load * lines.source_step + kBlock >
             (lines.reach.count - 1) * lines.source_step + lines.width;
    };
    const auto all_but_last = lines.taps.first(lines.taps.size() - 1);
    const Index end = std::ranges::find_if(all_but_last, overreaches) - all_but_last.begin();
    for (Index line = 0; line < lines.count; line += kLines) SumLines(lines, line, end);
    return end;
  }

 private:
  static constexpr Index kBlock = 16;
  static constexpr Index kTaps = 4;
  static constexpr Index kBlocks = hn::MaxLanes(hn::ScalableTag<std::uint8_t>()) / kBlock;
  static constexpr Index kLines = std::min<Index>(kResampledLinesAtOnce, 4 * kBlocks);
  static constexpr Index kVectors = kLines / kBlocks;

  using Bytes = hn::ScalableTag<std::uint8_t>;
  using Halves = hn::ScalableTag<std::int16_t>;
  using Words = hn::ScalableTag<std::int32_t>;
  using V = hn::Vec<Words>;

  // A shuffle that makes each word of two 16-bit numbers. byte(word, place) is the source of one
  // byte of a block, and a negative one gives 0.
  template <typename Byte>
  static HWY_INLINE hn::Vec<Bytes> Shuffle(Byte byte) {
    alignas(kBlock) std::array<std::uint8_t, kBlock> bytes;
    for (int i = 0; i < kBlock; ++i) bytes[i] = static_cast<std::uint8_t>(byte(i / 4, i % 4));
    return hn::LoadDup128(Bytes(), bytes.data());
  }

  template <typename Vector>
  static HWY_INLINE hn::Vec<Halves> Pairs(Vector vector, hn::Vec<Bytes> shuffle) {
    return hn::BitCast(Halves(), hn::TableLookupBytesOr0(hn::BitCast(Bytes(), vector), shuffle));
  }

  static HWY_INLINE V AddProducts(V sum, hn::Vec<Halves> a, hn::Vec<Halves> b) {
    V other = hn::Zero(Words());
    const V first = hn::ReorderWidenMulAccumulate(Words(), a, b, other, other);
    return hn::Add(sum, hn::RearrangeToOddPlusEven(first, other));
  }

  template <typename D>
  static HWY_INLINE hn::Vec<D> LoadBlocks(D d, const std::byte* const* lines, Index offset) {
    if constexpr (hn::MaxLanes(D()) == kBlock) {
      return hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(*lines + offset));
    } else {
      const hn::Half<D> half;
      return hn::Combine(d, LoadBlocks(half, lines + hn::MaxLanes(half) / kBlock, offset),
                         LoadBlocks(half, lines, offset));
    }
  }

  // Where too few lines are left, the last is made several times.
  static void SumLines(const ResampledLines lines, Index first_line, Index end) {
    std::array<const std::byte*, kLines> sources;
    std::array<std::byte*, kLines> targets;
    for (Index i = 0; i < kLines; ++i) {
      const Index line = std::min(first_line + i, lines.count - 1);
      sources[i] = lines.source + line * lines.source_line_step;
      targets[i] = lines.target + line * lines.target_line_step;
    }
    const auto pixels = [&](int tap) {
      return Shuffle([&](int channel, int place) {
        return place % 2 == 1 ? -128 : (tap + place / 2) * lines.source_step + channel;
      });
    };
    const auto halves = [](int tap, int half) {
      return Shuffle([=](int, int place) { return 4 * (tap + place / 2) + 2 * half + place % 2; });
    };
    const auto early = pixels(0), late = pixels(2);
    const auto early_low = halves(0, 0), early_high = halves(0, 1);
    const auto late_low = halves(2, 0), late_high = halves(2, 1);

    for (Index result = 0; result < end; ++result) {
      const Taps taps = lines.taps[result];
      const auto* weights =
          reinterpret_cast<const std::int32_t*>(lines.weights + result * lines.places);
      Index offset = (taps.first - lines.reach.first) * lines.source_step;
      V low[kVectors], high[kVectors];
      std::ranges::fill(low, hn::Set(Words(), 1 << (kResampleWeightBits - 1)));
      std::ranges::fill(high, hn::Zero(Words()));
      for (Index tap = 0; tap < taps.count; tap += kTaps, offset += kTaps * lines.source_step) {
        const V weight = hn::BitCast(
            Words(), hn::LoadDup128(Bytes(), reinterpret_cast<const std::uint8_t*>(weights + tap)));
        // The low half counts as signed, which the high one makes up for.
        const V raised = hn::Add(weight, hn::Set(Words(), 1 << 15));
        for (Index i = 0; i < kVectors; ++i) {
          const auto loaded = LoadBlocks(Bytes(), &sources[i * kBlocks], offset);
          const auto a = Pairs(loaded, early), b = Pairs(loaded, late);
          low[i] = AddProducts(low[i], a, Pairs(weight, early_low));
          low[i] = AddProducts(low[i], b, Pairs(weight, late_low));
          high[i] = AddProducts(high[i], a, Pairs(raised, early_high));
          high[i] = AddProducts(high[i], b, Pairs(raised, late_high));
        }
      }
      for (Index i = 0; i < kVectors; ++i) {
        const hn::Rebind<std::uint8_t, Words> narrow;
        const V sum = hn::Add(low[i], hn::ShiftLeft<16>(high[i]));
        std::array<std::uint8_t, 4 * kBlocks> made;
        hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRight<kResampleWeightBits>(sum)), narrow,
                   made.data());
        // Of three channels, a fourth byte is written that the next result then replaces.
        for (Index block = 0; block < kBlocks; ++block) {
          std::memcpy(targets[i * kBlocks + block] + result * lines.width, &made[4 * block], 4);
        }
      }
    }
  }
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
