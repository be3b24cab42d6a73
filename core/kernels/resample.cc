// One loop serves every layout. It makes four vectors of results at once, which share each weight:
// neighbours in a wide position, or else the same part of four lines.
#include "core/kernels/resample.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/resample.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
// This comes after foreach_target.h, to be compiled for each target.
#include "core/kernels/resample_pixels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

constexpr Index kSumsAtOnce = 4;

// The arithmetic on vectors of at most kMostLanes.
template <typename From, typename To, std::size_t kMostLanes>
struct Weighing {
  using Lane =
      std::conditional_t<std::is_floating_point_v<From>, From,
                         std::conditional_t<std::is_floating_point_v<To>, To, std::int32_t>>;
  using D = hn::CappedTag<Lane, kMostLanes>;
  using V = hn::Vec<D>;
  using Words = hn::Rebind<std::int32_t, D>;
  using Bytes = hn::Rebind<std::uint8_t, D>;

  static constexpr Index kFrom = sizeof(From);
  static constexpr Index kTo = sizeof(To);
  static constexpr Index kLanes = hn::MaxLanes(D());
  static constexpr bool kIsFixed = std::is_integral_v<Lane>;

  static HWY_INLINE V Start() {
    return hn::Set(D(), kIsFixed ? 1 << (kResampleWeightBits - 1) : 0);
  }

  static HWY_INLINE V Add(V sum, V weight, const std::byte* at) {
    const auto* elements = reinterpret_cast<const From*>(at);
    if constexpr (std::is_floating_point_v<From>) {
      return hn::MulAdd(hn::LoadU(D(), elements), weight, sum);
    } else if constexpr (kIsFixed) {
      return hn::Add(hn::Mul(hn::PromoteTo(D(), hn::LoadU(Bytes(), elements)), weight), sum);
    } else {
      const auto words = hn::PromoteTo(Words(), hn::LoadU(Bytes(), elements));
      return hn::MulAdd(hn::ConvertTo(D(), words), weight, sum);
    }
  }

  static HWY_INLINE void Finish(V sum, std::byte* at) {
    auto* elements = reinterpret_cast<To*>(at);
    if constexpr (kIsFixed) {
      hn::StoreU(hn::DemoteTo(Bytes(), hn::ShiftRight<kResampleWeightBits>(sum)), Bytes(),
                 elements);
    } else if constexpr (std::is_integral_v<To>) {
      hn::StoreU(hn::DemoteTo(Bytes(), hn::NearestInt(sum)), Bytes(), elements);
    } else if constexpr (std::is_integral_v<From>) {
      hn::StoreU(sum, D(), elements);
    } else {
      // Which of two NaNs a sum keeps may differ from one loop to the next, so all give the same.
      const V nan = hn::Set(D(), std::numeric_limits<Lane>::quiet_NaN());
      hn::StoreU(hn::IfThenElse(hn::IsNaN(sum), nan, sum), D(), elements);
    }
  }
};

// The distance between the four vectors, in bytes.
struct Apart {
  Index source;
  Index target;
};

// Makes one result of a line. kTaps is the number of its taps, or 0 for any number.
template <typename W, Index kTaps>
HWY_INLINE void SumResult(const ResampledLines& lines, Index result, const std::byte* source,
                          std::byte* target, Apart apart, Index columns) {
  const Taps taps = lines.taps[result];
  const auto* weights = reinterpret_cast<const std::byte*>(lines.weights + result * lines.places);
  source += (taps.first - lines.reach.first) * lines.source_step;
  target += result * lines.target_step;
  const Index last = lines.width - columns;
  for (Index column = 0;; column = std::min(column + columns, last)) {
    auto a = W::Start(), b = a, c = a, d = a;
    for (Index tap = 0; tap < (kTaps > 0 ? kTaps : taps.count); ++tap) {
      const auto weight = hn::Set(typename W::D(), ReadNumber<typename W::Lane>(weights, tap));
      const std::byte* at = source + column * W::kFrom + tap * lines.source_step;
      a = W::Add(a, weight, at);
      b = W::Add(b, weight, at + apart.source);
      c = W::Add(c, weight, at + 2 * apart.source);
      d = W::Add(d, weight, at + 3 * apart.source);
    }
    std::byte* at = target + column * W::kTo;
    W::Finish(a, at);
    W::Finish(b, at + apart.target);
    W::Finish(c, at + 2 * apart.target);
    W::Finish(d, at + 3 * apart.target);
    if (column == last) return;
  }
}

// Makes the results from `first` up to `end`, for positions of at least one vector. What does not
// fill the last vectors, or the last four lines, overlaps those before and is made twice.
template <typename From, typename To, std::size_t kMostLanes>
void SumLines(const ResampledLines lines, Index first, Index end) {
  using W = Weighing<From, To, kMostLanes>;
  const bool is_wide = lines.width >= kSumsAtOnce * W::kLanes;
  const bool takes_lines = !is_wide && lines.count >= kSumsAtOnce;
  const Apart apart = is_wide       ? Apart{W::kLanes * W::kFrom, W::kLanes * W::kTo}
                      : takes_lines ? Apart{lines.source_line_step, lines.target_line_step}
                                    : Apart{0, 0};
  const Index columns = is_wide ? kSumsAtOnce * W::kLanes : W::kLanes;
  const Index together = takes_lines ? kSumsAtOnce : 1;
  for (Index next_line = 0; next_line < lines.count; next_line += together) {
    const Index line = std::min(next_line, lines.count - together);
    const std::byte* source = lines.source + line * lines.source_line_step;
    std::byte* target = lines.target + line * lines.target_line_step;
    for (Index result = first; result < end; ++result) {
      // A loop over so few taps would cost more than their sums.
      const Index taps = lines.taps[result].count;
      if (taps == 1) {
        SumResult<W, 1>(lines, result, source, target, apart, columns);
      } else if (taps == 2) {
        SumResult<W, 2>(lines, result, source, target, apart, columns);
      } else {
        SumResult<W, 0>(lines, result, source, target, apart, columns);
      }
    }
  }
}

// Pixels of three channels go as four, where the next pixel is there to be read and written over.
// Starts at result `first`, and returns where it ended.
template <typename From, typename To>
Index SumTriples(ResampledLines lines, Index first) {
  if (lines.width != 3 || lines.source_step < Index{sizeof(From)} ||
      lines.target_step != 3 * Index{sizeof(To)}) {
    return first;
  }
  const Index end_of_reach = lines.reach.first + lines.reach.count;
  const auto reads_last = [&](const Taps& taps) { return taps.first + taps.count == end_of_reach; };
  const auto all_but_last = lines.taps.first(lines.taps.size() - 1);
  const Index end = std::ranges::find_if(all_but_last, reads_last) - all_but_last.begin();
  lines.width = 4;
  SumLines<From, To, 4>(lines, first, end);
  return std::max(first, end);
}

template <typename From, typename To>
void ResampleAs(const ResampledLines& lines) {
  constexpr std::size_t kWidest = 16;
  const Index end = std::ssize(lines.taps);
  if (lines.width >= std::max<Index>(Weighing<From, To, kWidest>::kLanes, 5)) {
    return SumLines<From, To, kWidest>(lines, 0, end);
  }
  const Index first = Weighing<From, To, 1>::kIsFixed ? PixelSums::Run(lines) : 0;
  if (lines.width >= 4) return SumLines<From, To, 4>(lines, first, end);
  SumLines<From, To, 1>(lines, SumTriples<From, To>(lines, first), end);
}

}  // namespace

void ResampleLines(const ResampledLines& lines) {
  if (lines.from == DType::kFloat64) return ResampleAs<double, double>(lines);
  if (lines.from == DType::kFloat32) {
    return lines.to == DType::kUint8 ? ResampleAs<float, std::uint8_t>(lines)
                                     : ResampleAs<float, float>(lines);
  }
  lines.to == DType::kUint8 ? ResampleAs<std::uint8_t, std::uint8_t>(lines)
                            : ResampleAs<std::uint8_t, float>(lines);
}

void NarrowWeights(DType from, DType to, std::span<double> places, Index count) {
  if (from == DType::kFloat64) return;
  auto* narrow = reinterpret_cast<std::byte*>(places.data());
  for (Index tap = 0; tap < count; ++tap) {
    const auto weight = ReadNumber<double>(narrow, tap);
    if (from == DType::kUint8 && to == DType::kUint8) {
      const double rounded = weight * (1 << kResampleWeightBits) + (weight < 0 ? -0.5 : 0.5);
      WriteNumber(narrow, tap, static_cast<std::int32_t>(rounded));
    } else {
      WriteNumber(narrow, tap, static_cast<float>(weight));
    }
  }
  // PixelSums reads some weights past the last.
  std::ranges::fill(std::as_writable_bytes(places).subspan(count * sizeof(float)), std::byte{0});
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(ResampleLines);
HWY_EXPORT(NarrowWeights);

void ResampleLines(const ResampledLines& lines) { HWY_DYNAMIC_DISPATCH(ResampleLines)(lines); }

void NarrowWeights(DType from, DType to, std::span<double> places, Index count) {
  HWY_DYNAMIC_DISPATCH(NarrowWeights)(from, to, places, count);
}

}  // namespace reaxis
#endif
