// A vector loop drops the scores that are below the worst of their group when rounded to float32.
// Rounding keeps the order, so that loses none that count. The rest are compared exactly.
#include "core/exec/folds/best_scores.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <numeric>

#include "core/kernels/order/keys.h"
#include "core/kernels/pairs/sift.h"
#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::uint64_t BitsAt(DType dtype, const std::byte* scores, Index position) {
  if (dtype == DType::kInt32) return std::int64_t{ReadNumber<std::int32_t>(scores, position)};
  const Index width = ElementSize(dtype);
  if (width == 8) return ReadNumber<std::uint64_t>(scores, position);
  if (width == 4) return ReadNumber<std::uint32_t>(scores, position);
  return width == 2 ? ReadNumber<std::uint16_t>(scores, position)
                    : ReadNumber<std::uint8_t>(scores, position);
}

template <typename Bits>
auto KeysAs(DType dtype, bool largest) {
  return [code = KeyCode<Bits>(dtype, largest)](std::uint64_t bits) -> std::int64_t {
    return code.Encode(static_cast<Bits>(bits));
  };
}

std::function<std::int64_t(std::uint64_t)> KeysOf(DType dtype, bool largest) {
  const Index width = ElementSize(dtype);
  if (width == 1) return KeysAs<std::uint8_t>(dtype, largest);
  if (width == 2) return KeysAs<std::uint16_t>(dtype, largest);
  if (width == 4) return KeysAs<std::uint32_t>(dtype, largest);
  return KeysAs<std::uint64_t>(dtype, largest);
}

}  // namespace

struct BestScores::Rounded {
  float At(Index position) const {
    return dtype == DType::kInt32 ? static_cast<float>(ReadNumber<std::int32_t>(data, position))
                                  : ReadNumber<float>(data, position);
  }

  const ScoreTile& tile;
  const std::byte* data;
  DType dtype;
};

BestScores::BestScores(const BestPlan& plan, DType dtype, Index groups, std::byte* memory)
    : keep_(plan.keep),
      sign_(plan.largest ? 1 : -1),
      dtype_(dtype),
      to_float32_(dtype, DType::kFloat32),
      key_of_(KeysOf(dtype, plan.largest)),
      entries_(reinterpret_cast<Entry*>(memory)) {
  static_assert(sizeof(Entry) == BestPlan::kBytesForEach);
  std::uninitialized_fill_n(entries_, groups * keep_, Entry{kMaxIndex, kMaxIndex, 0, -kInfinity});
}

void BestScores::Offer(const ScoreTile& tile, Workspace& workspace) {
  const Index count = tile.groups * tile.indices;
  Rounded scores{tile, tile.data, dtype_};
  if (dtype_ != DType::kFloat32 && dtype_ != DType::kInt32) {
    std::byte* rounded = workspace.rounded.Room(count * Index{sizeof(float)});
    to_float32_(tile.data, rounded, count);
    scores.data = rounded;
    scores.dtype = DType::kFloat32;
  }
  auto* positions = workspace.positions.Room<std::int32_t>(count);
  std::mutex& mutex = mutexes_[tile.first_group % mutexes_.size()];
  if (tile.has_row_for_each_group) return OfferRows(scores, positions, mutex);
  OfferColumns(scores, positions, mutex, workspace.thresholds);
}

// A group's threshold rises fast at first, so its scores are taken in parts that grow.
void BestScores::OfferRows(const Rounded& scores, std::int32_t* positions, std::mutex& mutex) {
  const ScoreTile& tile = scores.tile;
  const std::lock_guard lock(mutex);
  for (Index row = 0; row < tile.groups; ++row) {
    const Index group = tile.first_group + row;
    for (Index done = 0; done < tile.indices;) {
      const Index count =
          std::min(tile.indices - done, Sieve::kMultiple + 3 * (tile.first_index + done));
      const Index start = row * tile.indices + done;
      std::array<float, Sieve::kMultiple> thresholds;
      thresholds.fill(Kept(group)[0].threshold);
      const Index found = Sift({sign_, thresholds.data(), Sieve::kMultiple}, scores.dtype,
                               scores.data + start * Index{sizeof(float)}, count, positions);
      for (const Index position : std::span(positions, found)) {
        Consider(scores, start + position, group, tile.first_index + done + position);
      }
      done += count;
    }
  }
}

// All threads may have the same groups here, so they sift without the lock. A threshold that has
// risen meanwhile only lets more scores pass.
void BestScores::OfferColumns(const Rounded& scores, std::int32_t* positions, std::mutex& mutex,
                              Scratch& memory) {
  const ScoreTile& tile = scores.tile;
  const Index period = std::lcm(tile.groups, Sieve::kMultiple);
  auto* thresholds = memory.Room<float>(period);
  std::unique_lock lock(mutex);
  for (Index i = 0; i < tile.groups; ++i) thresholds[i] = Kept(tile.first_group + i)[0].threshold;
  lock.unlock();
  for (Index i = tile.groups; i < period; ++i) thresholds[i] = thresholds[i - tile.groups];
  const Index found = Sift({sign_, thresholds, period}, scores.dtype, scores.data,
                           tile.groups * tile.indices, positions);
  if (found == 0) return;
  lock.lock();
  const auto groups = static_cast<std::int32_t>(tile.groups);
  for (const std::int32_t position : std::span(positions, found)) {
    Consider(scores, position, tile.first_group + position % groups,
             tile.first_index + position / groups);
  }
}

inline void BestScores::Consider(const Rounded& scores, Index position, Index group, Index index) {
  const std::span<Entry> kept = Kept(group);
  const float rounded = scores.At(position);
  if (rounded * sign_ < kept[0].threshold) return;
  const std::uint64_t bits = BitsAt(dtype_, scores.tile.data, position);
  const Entry entry{key_of_(bits), index, bits,
                    sign_ * (std::isnan(rounded) ? kInfinity : rounded)};
  if (!(entry < kept[0])) return;
  // The entry takes the place of the worst, and sinks.
  Index hole = 0;
  for (Index child = 1; child < keep_; child = 2 * hole + 1) {
    if (child + 1 < keep_ && kept[child] < kept[child + 1]) ++child;
    if (!(entry < kept[child])) break;
    kept[hole] = kept[child];
    hole = child;
  }
  kept[hole] = entry;
}

void BestScores::Finish(Index group, Index width, std::byte* values, std::byte* indices) {
  const std::span<Entry> kept = Kept(group);
  std::sort(kept.begin(), kept.end());
  for (Index i = 0; i < keep_; ++i) {
    std::memcpy(values + i * width, &kept[i].bits, width);
    WriteNumber(indices, i, kept[i].index);
  }
}

}  // namespace reaxis
