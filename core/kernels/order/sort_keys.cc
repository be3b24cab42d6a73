#include "core/kernels/order/sort_keys.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/kernels/copy/copy.h"
#include "core/kernels/order/loops.h"
#include "core/tensor/ordering.h"
#include "hwy/contrib/sort/vqsort.h"

namespace reaxis {
namespace {

// A call of vqsort takes half a microsecond, however few the keys.
constexpr Index kLongestScalarSort = 32;

template <typename Key>
const auto& LoopsFor() {
  return std::get<OrderLoops<std::make_unsigned_t<Key>>>(FindOrderLoops());
}

// Two passes by bytes take half the time of vqsort.
void RadixSort(std::int16_t* keys, Index length, std::int16_t* spare) {
  const auto low = [](std::int16_t key) { return key & 0xff; };
  const auto high = [](std::int16_t key) { return (key >> 8) + 128; };
  std::array<Index, 256> by_low{};
  std::array<Index, 256> by_high{};
  for (Index i = 0; i < length; ++i) {
    ++by_low[low(keys[i])];
    ++by_high[high(keys[i])];
  }
  std::exclusive_scan(by_low.begin(), by_low.end(), by_low.begin(), Index{0});
  std::exclusive_scan(by_high.begin(), by_high.end(), by_high.begin(), Index{0});
  for (Index i = 0; i < length; ++i) spare[by_low[low(keys[i])]++] = keys[i];
  for (Index i = 0; i < length; ++i) keys[by_high[high(spare[i])]++] = spare[i];
}

// The copies between blocks of rows and blocks of vectors, each with room for one vector more.
struct Transpositions {
  Shape extents;  // The blocks, the length of a row, the lanes and the width of a key.
  CopyPlan to_lanes;
  CopyPlan to_rows;
};

// Planning a copy can take as long as running it, so each thread keeps its last few plans.
const Transpositions& TranspositionsFor(Index blocks, Index length, Index lanes, Index width) {
  constexpr std::size_t kKeptPlans = 4;
  constexpr Index kExpectedUses = 64;
  static thread_local std::vector<Transpositions> kept;
  const Shape wanted = {blocks, length, lanes, width};
  const auto found = std::ranges::find(kept, wanted, &Transpositions::extents);
  if (found != kept.end()) return *found;
  if (kept.size() == kKeptPlans) kept.erase(kept.begin());
  const auto plan = [&](const Indices& source, const Indices& target) {
    return PlanCopy(SimplifyLoops(std::span(wanted).first(3), source, target, width),
                    WriteMode::kCached, kExpectedUses);
  };
  const Indices in_rows = {lanes * length * width, width, length * width};
  const Indices in_lanes = {lanes * (length + 1) * width, lanes * width, width};
  return kept.emplace_back(
      Transpositions{wanted, plan(in_rows, in_lanes), plan(in_lanes, in_rows)});
}

template <typename Key>
void SortSideBySide(Key* keys, Index rows, Index length, Key* spare) {
  const auto& loops = LoopsFor<Key>();
  const Index blocks = CeilDiv(rows, loops.lanes);
  const Transpositions& copies = TranspositionsFor(blocks, length, loops.lanes, sizeof(Key));
  std::fill(keys + rows * length, keys + blocks * loops.lanes * length, 0);
  RunCopy(copies.to_lanes, reinterpret_cast<std::byte*>(keys), reinterpret_cast<std::byte*>(spare));
  for (Index block = 0; block < blocks; ++block) {
    loops.sort_lanes(spare + block * loops.lanes * (length + 1), length);
  }
  RunCopy(copies.to_rows, reinterpret_cast<std::byte*>(spare), reinterpret_cast<std::byte*>(keys));
}

}  // namespace

template <typename Key>
Index RowsAtOnce(Index length, Index bytes) {
  if (length > kLongestRowInLane) return 1;
  const Index lanes = LoopsFor<Key>().lanes;
  return bytes / ((length + 1) * lanes * Index{sizeof(Key)}) * lanes;
}

template <typename Key>
void SortKeys(Key* keys, Index rows, Index length, Key* spare) {
  if (length == 1) return;
  // Idle lanes cost as much as busy ones.
  if (length <= kLongestRowInLane && 4 * rows > LoopsFor<Key>().lanes) {
    return SortSideBySide(keys, rows, length, spare);
  }
  for (Index row = 0; row < rows; ++row) {
    if constexpr (sizeof(Key) == 2) {
      RadixSort(keys + row * length, length, spare);
    } else {
      SortInPlace(keys + row * length, length);
    }
  }
}

template <typename Key>
void SortInPlace(Key* keys, Index length) {
  if (length <= kLongestScalarSort) return std::sort(keys, keys + length);
  static thread_local const hwy::Sorter sorter;
  sorter(keys, length, hwy::SortAscending());
}

template Index RowsAtOnce<std::int16_t>(Index, Index);
template Index RowsAtOnce<std::int32_t>(Index, Index);
template Index RowsAtOnce<std::int64_t>(Index, Index);
template void SortKeys(std::int16_t*, Index, Index, std::int16_t*);
template void SortKeys(std::int32_t*, Index, Index, std::int32_t*);
template void SortKeys(std::int64_t*, Index, Index, std::int64_t*);
template void SortInPlace(std::int64_t*, Index);

}  // namespace reaxis
