// The kernels for a side of exactly three elements, such as the channels of an image.
//
// Three parts of 16 bytes hold a whole number of triples. Since three does not divide the number of
// elements in a part, each place in a part holds a different channel in each of the three. So two
// blends collect one channel, and one shuffle puts it in order.
#if defined(REAXIS_KERNELS_COPY_TRIPLES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_COPY_TRIPLES_INL_H_
#undef REAXIS_KERNELS_COPY_TRIPLES_INL_H_
#else
#define REAXIS_KERNELS_COPY_TRIPLES_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/kernels/copy/transposes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

template <Index kWidth>
class Triples {
 public:
  static void Split(const Move& move, const std::byte* source, std::byte* destination,
                    const std::byte* upcoming, std::span<const Index> lines) {
    L1Prefetcher prefetcher(upcoming, lines);
    const TwoParts d;
    const Index last = move.line.extent * kWidth - kBytes;
    const Index columns[] = {move.columns[0], move.columns[1], move.columns[2]};
    for (const Move::Offsets repeat : move.repeats) {
      for (Index done = 0;; done = std::min(done + kBytes, last)) {
        const std::byte* const from = source + (repeat.source + 3 * done);
        hn::Vec<TwoParts> parts[3];
        for (Index part = 0; part < 3; ++part) {
          parts[part] =
              LoadParts(d, from + part * kShuffleBytes, from + part * kShuffleBytes + kUpper);
        }
        for (Index channel = 0; channel < 3; ++channel) {
          const auto mixed = Choose(0, channel, parts[0], Choose(1, channel, parts[1], parts[2]));
          hn::StoreU(hn::TableLookupBytes(mixed, hn::LoadDup128(d, kTables.order[channel].data())),
                     d, Bytes(destination + (repeat.destination + columns[channel] + done)));
        }
        prefetcher.KeepUp<2 * kCacheLine>();
        if (done == last) break;
      }
    }
    prefetcher.Finish();
  }

  static void Join(const Move& move, const std::byte* source, std::byte* destination,
                   const std::byte* upcoming, std::span<const Index> lines) {
    L1Prefetcher prefetcher(upcoming, lines);
    const TwoParts d;
    const Index last = move.line.extent * kWidth - kBytes;
    const Index rows[] = {move.rows[0], move.rows[1], move.rows[2]};
    for (const Move::Offsets repeat : move.repeats) {
      for (Index done = 0;; done = std::min(done + kBytes, last)) {
        hn::Vec<TwoParts> mixed[3];
        for (Index channel = 0; channel < 3; ++channel) {
          mixed[channel] = hn::TableLookupBytes(
              hn::LoadU(d, Bytes(source + (repeat.source + rows[channel] + done))),
              hn::LoadDup128(d, kTables.spread[channel].data()));
        }
        std::byte* const to = destination + (repeat.destination + 3 * done);
        for (Index part = 0; part < 3; ++part) {
          StoreParts(Choose(part, 0, mixed[0], Choose(part, 1, mixed[1], mixed[2])), d,
                     to + part * kShuffleBytes, to + part * kShuffleBytes + kUpper);
        }
        prefetcher.KeepUp<2 * kCacheLine>();
        if (done == last) break;
      }
    }
    prefetcher.Finish();
  }

 private:
  static constexpr Index kPlaces = kShuffleBytes / kWidth;
  static constexpr Index kBytes = kParts<TwoParts> * kShuffleBytes;  // Of each channel at a time.
  static constexpr Index kUpper = 3 * (kBytes - kShuffleBytes);

  struct Tables {
    Move::Picks order[3];   // By channel, from its places into its order.
    Move::Picks spread[3];  // The reverse.
    Move::Picks places[3];  // Set at the places that leave this remainder when divided by three.
  };

  alignas(kShuffleBytes) static constexpr Tables kTables = [] {
    Tables tables{};
    for (Index byte = 0; byte < kShuffleBytes; ++byte) {
      tables.places[byte / kWidth % 3][byte] = 0xff;
      for (Index channel = 0; channel < 3; ++channel) {
        const Index place = (byte / kWidth * 3 + channel) % kPlaces * kWidth + byte % kWidth;
        tables.order[channel][byte] = place;
        tables.spread[channel][place] = byte;
      }
    }
    return tables;
  }();

  // Takes `yes` at the places where that part holds that channel.
  static HWY_INLINE hn::Vec<TwoParts> Choose(Index part, Index channel, hn::Vec<TwoParts> yes,
                                             hn::Vec<TwoParts> no) {
    const Index remainder = (channel + 2 * part * kPlaces) % 3;
    return hn::IfVecThenElse(hn::LoadDup128(TwoParts(), kTables.places[remainder].data()), yes, no);
  }
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
