#include "core/kernels/order/loops.h"

#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/order/loops.cc"
#include "hwy/foreach_target.h"
// This comes after foreach_target.h, which includes this file once for each target.
#include "core/kernels/order/network-inl.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

template <typename Bits, typename Key>
bool Encode(KeyCode<Bits> code, const std::byte* elements, Index count, Key* HWY_RESTRICT keys) {
  if (!code.is_float()) {
    for (Index i = 0; i < count; ++i) keys[i] = code.EncodeInteger(ReadNumber<Bits>(elements, i));
    return false;
  }
  Bits loses_bits = 0;
  for (Index i = 0; i < count; ++i) {
    const auto bits = ReadNumber<Bits>(elements, i);
    keys[i] = code.EncodeFloat(bits);
    loses_bits |= code.LosesBits(bits);
  }
  return loses_bits != 0;
}

template <typename Bits, typename Key>
void Decode(KeyCode<Bits> code, const Key* keys, Index count, std::byte* HWY_RESTRICT elements) {
  if (code.is_float()) {
    for (Index i = 0; i < count; ++i) WriteNumber(elements, i, code.DecodeFloat(keys[i]));
  } else {
    for (Index i = 0; i < count; ++i) WriteNumber(elements, i, code.DecodeInteger(keys[i]));
  }
}

template <typename Key>
void FindMinima(const Key* keys, Index count, Index piles, Key* HWY_RESTRICT minima) {
  std::memcpy(minima, keys, piles * sizeof(Key));
  for (Index first = piles; first + piles <= count; first += piles) {
    for (Index i = 0; i < piles; ++i) {
      minima[i] = keys[first + i] < minima[i] ? keys[first + i] : minima[i];
    }
  }
}

template <typename Key>
Index Collect(const Key* keys, Index count, Key bound, Index ties, std::int64_t* positions) {
  const hn::ScalableTag<Key> d;
  constexpr Index kLanes = hn::MaxLanes(d);
  Index found = 0;
  for (Index first = 0; first < count; first += kLanes) {
    if (first + kLanes <= count) {
      const auto vector = hn::LoadU(d, keys + first);
      if (ties > 0 ? hn::AllTrue(d, hn::Gt(vector, hn::Set(d, bound)))
                   : hn::AllFalse(d, hn::Lt(vector, hn::Set(d, bound)))) {
        continue;
      }
    }
    for (Index i = first; i < first + kLanes && i < count; ++i) {
      const bool is_tie = (keys[i] == bound) & (ties > 0);
      positions[found] = i;
      found += (keys[i] < bound) | is_tie;
      ties -= is_tie;
    }
  }
  return found;
}

template <typename Bits, typename Key = typename KeyCode<Bits>::Key>
constexpr OrderLoops<Bits> LoopsOf() {
  return {Encode<Bits, Key>, Decode<Bits, Key>,       FindMinima<Key>,
          Collect<Key>,      Network<Key>::SortLanes, Network<Key>::kLanes};
}

}  // namespace

const AllOrderLoops* OrderLoopsOfTarget() {
  static constexpr AllOrderLoops kLoops = {LoopsOf<std::uint8_t>(), LoopsOf<std::uint16_t>(),
                                           LoopsOf<std::uint32_t>(), LoopsOf<std::uint64_t>()};
  return &kLoops;
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {

HWY_EXPORT(OrderLoopsOfTarget);

const AllOrderLoops& FindOrderLoops() { return *HWY_DYNAMIC_DISPATCH(OrderLoopsOfTarget)(); }

}  // namespace reaxis
#endif
