// The vector loops of sorting and selecting, for the SIMD target in use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>

#include "core/kernels/order/keys.h"

namespace reaxis {

template <typename Bits>
struct OrderLoops {
  using Key = typename KeyCode<Bits>::Key;

  // Returns whether decoding would fail to give back the bits of some element.
  bool (*encode)(KeyCode<Bits> code, const std::byte* elements, Index count, Key* keys);
  void (*decode)(KeyCode<Bits> code, const Key* keys, Index count, std::byte* elements);

  // Deals the keys to `piles`, as far as they go round evenly, and gives the least of each.
  void (*find_minima)(const Key* keys, Index count, Index piles, Key* minima);

  // Writes the positions of the keys below `bound`, and of the first `ties` that equal it. Returns
  // how many there are.
  Index (*collect)(const Key* keys, Index count, Key bound, Index ties, std::int64_t* positions);

  // Sorts each lane of `count` aligned vectors. It needs room for one more after them.
  void (*sort_lanes)(Key* vectors, Index count);
  Index lanes;
};

using AllOrderLoops = std::tuple<OrderLoops<std::uint8_t>, OrderLoops<std::uint16_t>,
                                 OrderLoops<std::uint32_t>, OrderLoops<std::uint64_t>>;

const AllOrderLoops& FindOrderLoops();

}  // namespace reaxis
