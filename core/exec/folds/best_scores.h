// Keeps the best scores of many groups while the scores go by, in any order and on any thread.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <span>

#include "core/exec/tiles/scratch.h"
#include "core/kernels/element/converter.h"
#include "core/plan/plan.h"

namespace reaxis {

// Scores in row-major order. The groups run along one axis, and the indices along the other.
struct ScoreTile {
  const std::byte* data;
  bool has_row_for_each_group;
  Index first_group;
  Index groups;
  Index first_index;
  Index indices;
};

// Scores rank as in topk. A tie goes to the lower index, so the order of arrival changes nothing.
class BestScores {
 public:
  // Belongs to one thread.
  struct Workspace {
    Scratch rounded;
    Scratch thresholds;
    Scratch positions;
  };

  // The scores come as `dtype`. `memory` has BestPlan::kBytesForEach for each score that is kept.
  BestScores(const BestPlan& plan, DType dtype, Index groups, std::byte* memory);

  // Tiles that are offered at the same time have the same groups, or none in common.
  void Offer(const ScoreTile& tile, Workspace& workspace);

  // Writes one group's results, best first, once every score has been offered. The values have
  // `width` bytes, which may be more than int32 scores came with.
  void Finish(Index group, Index width, std::byte* values, std::byte* indices);

 private:
  struct Entry {
    // Whether this one ranks before the other.
    bool operator<(const Entry& other) const {
      return key != other.key ? key < other.key : index < other.index;
    }

    std::int64_t key;
    Index index;
    std::uint64_t bits;
    float threshold;  // What a Sieve needs to pass every score that could take its place.
  };

  // A tile, with its scores in a form that Sift takes.
  struct Rounded;

  // A heap, with the worst entry first.
  std::span<Entry> Kept(Index group) const {
    return {entries_ + group * keep_, static_cast<std::size_t>(keep_)};
  }

  void OfferRows(const Rounded& scores, std::int32_t* positions, std::mutex& mutex);
  void OfferColumns(const Rounded& scores, std::int32_t* positions, std::mutex& mutex,
                    Scratch& memory);
  void Consider(const Rounded& scores, Index position, Index group, Index index);

  const Index keep_;
  const float sign_;
  const DType dtype_;
  const Converter to_float32_;
  const std::function<std::int64_t(std::uint64_t bits)> key_of_;
  Entry* const entries_;
  // The first group of a tile picks the one that guards its groups. Their count is prime.
  std::array<std::mutex, 31> mutexes_;
};

}  // namespace reaxis
