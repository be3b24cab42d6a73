// Loads and stores that convert between a dtype in memory and vectors of float32, and the loop that
// joins one of each. They give the same bits as the single numbers of core/tensor/numbers.h.
#if defined(REAXIS_KERNELS_ELEMENT_FLOATS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef REAXIS_KERNELS_ELEMENT_FLOATS_INL_H_
#undef REAXIS_KERNELS_ELEMENT_FLOATS_INL_H_
#else
#define REAXIS_KERNELS_ELEMENT_FLOATS_INL_H_
#endif

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>

#include "core/kernels/element/kernels.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Older x86 targets have neither fused multiplication nor conversions of float16.
inline constexpr bool kIsModern = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX2;

// A float64 on its way to a float of 8 or 16 bits is first shortened to a float32, which that float
// rounds as it would round the number itself. It keeps 13 bits, two more than float16, and the last
// of them is set if any of these were.
inline constexpr std::uint64_t kShortenedBits = (std::uint64_t{1} << 40) - 1;

template <typename T, typename D>
HWY_INLINE auto LoadAs(D, const std::byte* from) {
  return hn::LoadU(hn::Rebind<T, D>(), reinterpret_cast<const T*>(from));
}

template <typename T, typename D, typename V>
HWY_INLINE void StoreAs(V v, D, std::byte* to) {
  hn::StoreU(v, hn::Rebind<T, D>(), reinterpret_cast<T*>(to));
}

// A cast keeps the sign of a NaN and drops its payload.
template <typename V>
HWY_INLINE V WithPlainNan(V v) {
  const V nan = hn::Set(hn::DFromV<V>(), std::numeric_limits<float>::quiet_NaN());
  return hn::IfThenElse(hn::IsNaN(v), hn::CopySignToAbs(nan, v), v);
}

struct Float32s {
  static constexpr Index kWidth = 4;
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    return LoadAs<float>(d, from);
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, std::byte* to) {
    StoreAs<float>(v, d, to);
  }
};

// Only where kIsModern. It leaves the payloads of what it loads to the store.
struct Float16s {
  static constexpr Index kWidth = 2;
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    return hn::PromoteTo(d, LoadAs<hwy::float16_t>(d, from));
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, std::byte* to) {
    const hn::Rebind<hwy::float16_t, D> halves;
    StoreAs<hwy::float16_t>(hn::DemoteTo(halves, WithPlainNan(v)), d, to);
  }
};

// For a store that keeps payloads.
struct PlainFloat16s : Float16s {
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    return WithPlainNan(Float16s::Load(d, from));
  }
};

// The processor's own instruction for these takes subnormal numbers for zero.
struct Bfloat16s {
  static constexpr Index kWidth = 2;
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    const hn::RebindToUnsigned<D> words;
    return hn::BitCast(d, hn::ShiftLeft<16>(hn::PromoteTo(words, LoadAs<std::uint16_t>(d, from))));
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, std::byte* to) {
    const hn::RebindToUnsigned<D> words;
    const auto bits = hn::BitCast(words, WithPlainNan(v));
    // Adding just under a half, and one more for an odd result, rounds ties to even.
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(words, 0x7fff)), odd));
    StoreAs<std::uint16_t>(hn::TruncateTo(hn::Rebind<std::uint16_t, D>(), rounded), d, to);
  }
};

// Of one or two bytes.
template <typename T, bool kNearest = false>
struct Integers {
  static constexpr Index kWidth = sizeof(T);
  template <typename D>
  static HWY_INLINE auto Load(D d, const std::byte* from) {
    return hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), LoadAs<T>(d, from)));
  }
  template <typename D>
  static HWY_INLINE void Store(hn::Vec<D> v, D d, std::byte* to) {
    const auto number = hn::IfThenZeroElse(hn::IsNaN(v), v);
    const auto within = hn::Clamp(number, hn::Set(d, std::numeric_limits<T>::min()),
                                  hn::Set(d, std::numeric_limits<T>::max()));
    // Added to this, a whole number stands in the low bits, and the rest is rounded away.
    const auto shifted = hn::Add(kNearest ? within : hn::Trunc(within), hn::Set(d, 0x1.8p23f));
    using Bits = hwy::MakeUnsigned<T>;
    const auto words = hn::BitCast(hn::RebindToUnsigned<D>(), shifted);
    StoreAs<Bits>(hn::TruncateTo(hn::Rebind<Bits, D>(), words), d, to);
  }
};

// Runs a kernel that needs `lanes` elements on fewer. The last width is that of the result.
HWY_NOINLINE inline void RunPadded(ElementKernel kernel, Index lanes, std::span<const Index> widths,
                                   const std::byte* const* arguments, std::byte* result,
                                   Index count) {
  alignas(64) std::byte padded[5][HWY_MAX_BYTES * 2] = {};
  const std::byte* runs[4];
  for (std::size_t place = 0; place + 1 < widths.size(); ++place) {
    runs[place] = widths[place] == 0 ? arguments[place] : padded[place];
    std::memcpy(padded[place], arguments[place], count * widths[place]);
  }
  kernel(runs, padded[4], lanes);
  std::memcpy(result, padded[4], count * widths.back());
}

// An ElementKernel. Body(arguments).Run(i, result) makes one vector of D from element i on, and
// Body::kWidths are as RunPadded takes them, with 0 for an argument that is a single value.
template <typename Body>
void VectorLoop(const std::byte* const* arguments, std::byte* result, Index count) {
  const auto lanes = static_cast<Index>(hn::Lanes(typename Body::D()));
  if (count < lanes) {
    return RunPadded(&VectorLoop<Body>, lanes, Body::kWidths, arguments, result, count);
  }
  const Body body(arguments);
#pragma GCC unroll 2
  for (Index i = 0; i + lanes <= count; i += lanes) body.Run(i, result);
  // The last vector may make some elements a second time.
  if (count % lanes != 0) body.Run(count - lanes, result);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
