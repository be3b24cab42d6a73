// A bitonic sorting network on whole vectors, which sorts as many rows as a vector has lanes
// without one shuffle or one branch on the data.
//
// Every comparison puts the lesser key first. So a row of any length can be taken to go on with the
// greatest key up to a power of two: those keys never move, and one vector stands for them all.
// Eight vectors at a time go through three stages of the network in registers.
#if defined(REAXIS_KERNELS_ORDER_NETWORK_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_ORDER_NETWORK_INL_H_
#undef REAXIS_KERNELS_ORDER_NETWORK_INL_H_
#else
#define REAXIS_KERNELS_ORDER_NETWORK_INL_H_
#endif

#include <algorithm>
#include <limits>

#include "hwy/highway.h"
#include "reaxis/tensor.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename Key>
class Network {
  using D = hn::ScalableTag<Key>;
  using V = hn::Vec<D>;

 public:
  static constexpr Index kLanes = hn::MaxLanes(D());

  static void SortLanes(Key* vectors, Index count) {
    hn::Store(hn::Set(D(), std::numeric_limits<Key>::max()), D(), vectors + count * kLanes);
    // Each block is merged as soon as its halves are sorted, while they are in cache.
    for (Index end = 8; end - 8 < count; end += 8) {
      Step<Stages::kSort>(vectors, count, end - 8, end - 4, 1);
      for (Index size = 16; size / 2 < count && (end % size == 0 || end >= count); size *= 2) {
        const Index first = (end - 1) & -size;
        if (first + size / 2 < count) Merge(vectors, count, first, size);
      }
    }
  }

 private:
  enum class Stages { kSort, kMirrorAndTwo, kThree, kTwo, kOne };

  static HWY_INLINE void Order(V& low, V& high) {
    const V least = hn::Min(low, high);
    high = hn::Max(low, high);
    low = least;
  }

  static HWY_INLINE void OrderPairs(V& a, V& b, V& c, V& d, V& e, V& f, V& g, V& h) {
    Order(a, b);
    Order(c, d);
    Order(e, f);
    Order(g, h);
  }

  // Takes four vectors from `low` on and four from `high` on, `stride` apart.
  template <Stages kStages>
  static HWY_INLINE void Step(Key* vectors, Index count, Index low, Index high, Index stride) {
    Key* at[8];
    V v[8];
#pragma GCC unroll 8
    for (Index i = 0; i < 8; ++i) {
      at[i] = vectors + std::min((i < 4 ? low : high) + i % 4 * stride, count) * kLanes;
      v[i] = hn::Load(D(), at[i]);
    }
    if constexpr (kStages == Stages::kSort) {
      OrderPairs(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
      OrderPairs(v[0], v[3], v[1], v[2], v[4], v[7], v[5], v[6]);
      OrderPairs(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
    }
    if constexpr (kStages <= Stages::kMirrorAndTwo) {
      OrderPairs(v[0], v[7], v[1], v[6], v[2], v[5], v[3], v[4]);
    } else if constexpr (kStages == Stages::kThree) {
      OrderPairs(v[0], v[4], v[1], v[5], v[2], v[6], v[3], v[7]);
    }
    if constexpr (kStages <= Stages::kTwo) {
      OrderPairs(v[0], v[2], v[1], v[3], v[4], v[6], v[5], v[7]);
    }
    OrderPairs(v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]);
#pragma GCC unroll 8
    for (Index i = 0; i < 8; ++i) hn::Store(v[i], D(), at[i]);
  }

  // Merges the two sorted halves of the block of `size` vectors at `first`.
  static void Merge(Key* vectors, Index count, Index first, Index size) {
    const Index stride = size / 8;
    for (Index i = 0; i < stride; ++i) {
      Step<Stages::kMirrorAndTwo>(vectors, count, first + i, first + 5 * stride - 1 - i, stride);
    }
    const Index end = std::min(first + size, count);
    Index part = stride;
    for (; part >= 8; part /= 8) {
      for (Index start = first; start < end; start += part) {
        for (Index i = start; i < start + part / 8; ++i) {
          Step<Stages::kThree>(vectors, count, i, i + part / 2, part / 8);
        }
      }
    }
    for (Index i = first; part == 4 && i < end; i += 8) {
      Step<Stages::kTwo>(vectors, count, i, i + 4, 1);
    }
    for (Index i = first; part == 2 && i < end; i += 8) {
      Step<Stages::kOne>(vectors, count, i, i + 4, 1);
    }
  }
};

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
