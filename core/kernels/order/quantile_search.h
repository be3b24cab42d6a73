// Finds the quantiles of a row that is too long to hold, exactly, in a few sweeps over it.
//
// Each sweep counts the keys by their next few bits. The counts tell those bits of the keys at the
// wanted ranks, and the next sweep counts only the keys that start as one of those does.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/tensor/ordering.h"

namespace reaxis {

class QuantileSearch {
 public:
  // `length` is that of the row.
  QuantileSearch(const Quantiles& quantiles, DType dtype, Index length);

  bool done() const { return unknown_bits_ == 0; }

  // The size of this sweep's histogram, which starts as zeros. It takes at most about 1 MiB.
  Index counters() const { return (std::ssize(prefixes_) << digit_bits_) + 1; }

  // Adds a part of the row to a histogram. `mask` may be null. Safe on several threads, each with
  // its own histogram.
  void Count(const std::byte* elements, const std::byte* mask, Index count, Index* histogram) const;

  // Ends a sweep, given the sum of its histograms.
  void Narrow(std::span<Index> histogram);

  // Writes the row's results, once the search is done.
  void Finish(std::byte* results) const;

 private:
  struct Wanted {
    Index rank;
    Index rank_in_prefix;  // Among the keys that start with `prefix`.
    std::uint64_t prefix;
  };

  template <typename Bits>
  void CountAs(const std::byte* elements, const std::byte* mask, Index count,
               Index* histogram) const;
  void ChooseRanks(std::span<const Index> histogram);
  void StartSweep();

  const Quantiles& quantiles_;
  const DType dtype_;
  const Index most_counters_;
  int unknown_bits_;
  int digit_bits_ = 0;
  Index kept_ = 0;                       // The elements that count toward the quantiles.
  std::vector<Wanted> wanted_;           // By rank. The first sweep has none yet.
  std::vector<std::uint64_t> prefixes_;  // Theirs, each once and ascending.
  // Whether any prefix ends in these bits, which rules out most keys without a search.
  std::array<bool, 4096> endings_{};
};

}  // namespace reaxis
