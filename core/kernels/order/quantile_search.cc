#include "core/kernels/order/quantile_search.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/kernels/order/interpolator.h"
#include "core/kernels/order/loops.h"

namespace reaxis {
namespace {

// Two sweeps then settle two quantiles of float32. A shorter row has fewer counters, so that
// clearing and adding them stays cheap beside the counting.
constexpr Index kMostCounters = 1 << 17;
constexpr Index kFewestCounters = 1 << 8;
constexpr int kWidestDigit = 16;

// Keys are counted as unsigned numbers, which is with this bit flipped.
template <typename Bits>
constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);

}  // namespace

QuantileSearch::QuantileSearch(const Quantiles& quantiles, DType dtype, Index length)
    : quantiles_(quantiles),
      dtype_(dtype),
      most_counters_(std::clamp(length / 8, kFewestCounters, kMostCounters)),
      unknown_bits_(8 * ElementSize(dtype)),
      prefixes_{0} {
  StartSweep();
}

void QuantileSearch::StartSweep() {
  const auto each = static_cast<std::uint64_t>(most_counters_) / prefixes_.size();
  const int widest = std::clamp(static_cast<int>(std::bit_width(each)) - 1, 2, kWidestDigit);
  digit_bits_ = std::min(widest, unknown_bits_);
  endings_.fill(false);
  for (const std::uint64_t prefix : prefixes_) endings_[prefix % endings_.size()] = true;
}

// The last counter is for NaN, which the first sweep counts in its digit too.
template <typename Bits>
void QuantileSearch::CountAs(const std::byte* elements, const std::byte* mask, Index count,
                             Index* histogram) const {
  constexpr Index kChunk = 1024;
  const KeyCode<Bits> code(dtype_, /*descending=*/false);
  const auto encode = std::get<OrderLoops<Bits>>(FindOrderLoops()).encode;
  const int digit_bits = digit_bits_;
  const int shift = unknown_bits_ - digit_bits;
  std::array<typename KeyCode<Bits>::Key, kChunk> keys;
  for (Index first = 0; first < count; first += kChunk) {
    Index size = std::min(kChunk, count - first);
    const bool may_have_nan = encode(code, elements + first * sizeof(Bits), size, keys.data());
    if (mask != nullptr) {
      Index kept = 0;
      for (Index i = 0; i < size; ++i) {
        keys[kept] = keys[i];
        kept += mask[first + i] != std::byte{0};
      }
      size = kept;
    }
    const auto leading = [&](Index i) -> std::uint64_t {
      return static_cast<Bits>(keys[i] ^ kSign<Bits>) >> shift;
    };
    if (wanted_.empty()) {
      for (Index i = 0; i < size; ++i) ++histogram[leading(i)];
      if (!may_have_nan) continue;
      histogram[counters() - 1] += std::count(keys.begin(), keys.begin() + size, code.nan());
      continue;
    }
    for (Index i = 0; i < size; ++i) {
      const std::uint64_t prefix = leading(i) >> digit_bits;
      if (!endings_[prefix % endings_.size()]) continue;
      const auto found = std::ranges::lower_bound(prefixes_, prefix);
      if (found == prefixes_.end() || *found != prefix) continue;
      ++histogram[((found - prefixes_.begin() - prefix) << digit_bits) + leading(i)];
    }
  }
}

void QuantileSearch::Count(const std::byte* elements, const std::byte* mask, Index count,
                           Index* histogram) const {
  WithBits(dtype_, [&]<typename Bits>(Bits) { CountAs<Bits>(elements, mask, count, histogram); });
}

void QuantileSearch::ChooseRanks(std::span<const Index> histogram) {
  const Index nans = histogram.back();
  if (nans > 0 && !quantiles_.skip_nan) return;
  kept_ = std::accumulate(histogram.begin(), histogram.end() - 1, Index{0}) - nans;
  if (kept_ == 0) return;
  for (const double q : quantiles_.q) {
    const QuantilePlace place(q, kept_);
    for (const Index rank : {place.below, place.above}) wanted_.push_back({rank, rank, 0});
  }
  std::ranges::sort(wanted_, {}, &Wanted::rank);
}

void QuantileSearch::Narrow(std::span<Index> histogram) {
  if (wanted_.empty()) ChooseRanks(histogram);
  if (wanted_.empty()) {
    unknown_bits_ = 0;
    return;
  }
  const Index digits = Index{1} << digit_bits_;
  auto wanted = wanted_.begin();
  for (std::size_t place = 0; place < prefixes_.size(); ++place) {
    const std::span<Index> up_to = histogram.subspan(place * digits, digits);
    std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
    for (; wanted != wanted_.end() && wanted->prefix == prefixes_[place]; ++wanted) {
      // Only a file that changes between two sweeps can fail to have the rank.
      const Index digit =
          std::upper_bound(up_to.begin(), up_to.end() - 1, wanted->rank_in_prefix) - up_to.begin();
      wanted->rank_in_prefix -= digit > 0 ? up_to[digit - 1] : 0;
      wanted->prefix = wanted->prefix << digit_bits_ | digit;
    }
  }
  prefixes_.clear();
  for (const Wanted& each : wanted_) {
    if (prefixes_.empty() || prefixes_.back() != each.prefix) prefixes_.push_back(each.prefix);
  }
  unknown_bits_ -= digit_bits_;
  StartSweep();
}

void QuantileSearch::Finish(std::byte* results) const {
  Interpolator interpolator(quantiles_, dtype_, results);
  WithBits(dtype_, [&]<typename Bits>(Bits) {
    const KeyCode<Bits> code(dtype_, /*descending=*/false);
    interpolator.AddRow(kept_, [&](Index rank) {
      const std::uint64_t key = std::ranges::lower_bound(wanted_, rank, {}, &Wanted::rank)->prefix;
      return code.Decode(static_cast<std::make_signed_t<Bits>>(key ^ kSign<Bits>));
    });
  });
  interpolator.Flush();
}

}  // namespace reaxis
