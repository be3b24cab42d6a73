// One number of each real dtype: how it is widened to its carrier, and how any carrier is rounded
// to it. Free of branches, so that loops over these become vector code.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "reaxis/tensor.h"

#define REAXIS_INLINE inline __attribute__((always_inline))

namespace reaxis {

template <typename T>
REAXIS_INLINE T ReadNumber(const std::byte* run, Index i) {
  T value;
  std::memcpy(&value, run + i * Index{sizeof(T)}, sizeof(T));
  return value;
}

template <typename T>
REAXIS_INLINE void WriteNumber(std::byte* run, Index i, T value) {
  std::memcpy(run + i * Index{sizeof(T)}, &value, sizeof(T));
}

// The float64 that any narrower float type rounds as it would round `value` itself: where bits are
// lost, the lowest one that is kept is set.
template <typename T>
REAXIS_INLINE double Sticky(T value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    constexpr T kLost = 0x7ff;
    const bool fits = value >> 53 == 0 || (std::is_signed_v<T> && ~value >> 53 == 0);
    return static_cast<double>(fits || (value & kLost) == 0 ? value : (value & ~kLost) | 0x800);
  } else {
    return value;
  }
}

struct BoolNumber {
  using Bits = std::uint8_t;
  using Carrier = std::int32_t;

  static REAXIS_INLINE Carrier Widen(Bits bits) { return bits != 0; }
  template <typename T>
  static REAXIS_INLINE Bits Narrow(T value) {
    return value != 0;
  }
};

template <typename Integer, typename Wide>
struct IntegerNumber {
  using Bits = Integer;
  using Carrier = Wide;

  // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here.
  static REAXIS_INLINE Carrier Widen(Bits bits) { return bits; }

  template <typename T>
  static REAXIS_INLINE Bits Narrow(T value) {
    using Limits = std::numeric_limits<Integer>;
    if constexpr (std::is_floating_point_v<T>) {
      constexpr T kLowest = Limits::min();
      constexpr T kPastHighest = static_cast<T>(Integer{1} << (Limits::digits - 1)) * 2;
      using Whole = std::conditional_t<sizeof(Integer) < 4, std::int32_t, Integer>;
      // NaN fails both tests.
      const T above = value > kLowest ? value : (value <= kLowest ? kLowest : 0);
      const auto whole = static_cast<Whole>(above < kPastHighest ? above : 0);
      return static_cast<Bits>(above < kPastHighest ? whole : Whole{Limits::max()});
    } else {
      constexpr T kLowest = std::is_signed_v<T> ? Clamp<T>(Limits::min()) : 0;
      constexpr T kHighest = Clamp<T>(Limits::max());
      return static_cast<Bits>(value < kLowest ? kLowest : value > kHighest ? kHighest : value);
    }
  }

 private:
  template <typename T>
  static constexpr T Clamp(Integer limit) {
    if (std::in_range<T>(limit)) return static_cast<T>(limit);
    return limit > 0 ? std::numeric_limits<T>::max() : std::numeric_limits<T>::min();
  }
};

template <typename Float>
struct NativeFloatNumber {
  using Bits = Float;
  using Carrier = Float;
  static constexpr int kFractionBits = std::numeric_limits<Float>::digits - 1;
  static constexpr int kLowestExponent = std::numeric_limits<Float>::min_exponent - 1;

  static REAXIS_INLINE Carrier Widen(Bits bits) { return bits; }
  template <typename T>
  static REAXIS_INLINE Bits Narrow(T value) {
    return static_cast<Float>(value);
  }
};

// A float of 8 or 16 bits. Without infinity, the highest code is NaN and all others are numbers.
template <int kExponentBits, int kFraction, bool kHasInfinity = true>
struct SmallFloatNumber {
  using Bits = std::conditional_t<(kExponentBits + kFraction < 8), std::uint8_t, std::uint16_t>;
  using Carrier = float;
  static constexpr int kFractionBits = kFraction;
  static constexpr int kLowestExponent = 2 - (1 << (kExponentBits - 1));

  static REAXIS_INLINE Carrier Widen(Bits bits) {
    if constexpr (kExponentBits == 8) {
      return std::bit_cast<float>(std::uint32_t{bits} << 16);
    } else {
      const std::int32_t code = bits & kNan;
      const std::int32_t normal = (code << (23 - kFractionBits)) + ((127 - kBias) << 23);
      const auto subnormal = std::bit_cast<std::int32_t>(static_cast<float>(code) * kSmallest);
      const std::int32_t special = kHasInfinity && code == kOverflow ? 0x7f800000 : 0x7fc00000;
      const std::int32_t magnitude = code >= kOverflow             ? special
                                     : code < (1 << kFractionBits) ? subnormal
                                                                   : normal;
      const std::uint32_t sign = std::uint32_t{bits} >> kSignBit << 31;
      return std::bit_cast<float>(static_cast<std::uint32_t>(magnitude) | sign);
    }
  }

  template <typename T>
  static REAXIS_INLINE Bits Narrow(T value) {
    if constexpr (std::is_same_v<T, float>) {
      return Round<float, std::int32_t>(value);
    } else {
      return Round<double, std::int64_t>(Sticky(value));
    }
  }

 private:
  static constexpr int kSignBit = kExponentBits + kFractionBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr int kNan = (1 << kSignBit) - 1;
  static constexpr int kOverflow = kHasInfinity ? kNan + 1 - (1 << kFractionBits) : kNan;
  static constexpr float kSmallest =
      kExponentBits == 8 ? 0 : std::bit_cast<float>((128 - kBias - kFractionBits) << 23);

  template <typename Float, typename Int>
  static REAXIS_INLINE Bits Round(Float value) {
    using Unsigned = std::make_unsigned_t<Int>;
    constexpr int kDigits = std::numeric_limits<Float>::digits - 1;
    constexpr Int kWideBias = std::numeric_limits<Float>::max_exponent - 1;
    constexpr int kDropped = kDigits - kFractionBits;
    constexpr Int kSmallestNormal = (kWideBias - kBias + 1) << kDigits;
    constexpr Int kInfinity = (2 * kWideBias + 1) << kDigits;
    const Int magnitude = std::bit_cast<Int>(value) & std::numeric_limits<Int>::max();
    const Int finite = magnitude < kInfinity ? magnitude : kInfinity;

    // Adding just under a half, and one more for an odd result, rounds ties to even.
    const Int rounded = finite + ((Int{1} << (kDropped - 1)) - 1) + ((finite >> kDropped) & 1);
    const Int normal = static_cast<Int>(static_cast<Unsigned>(rounded) >> kDropped) -
                       ((kWideBias - kBias) << kFractionBits);
    // The last place of this number is worth the smallest subnormal, so adding it rounds.
    constexpr Int kMagic = kSmallestNormal + (Int{kDropped} << kDigits);
    const Int subnormal =
        std::bit_cast<Int>(std::bit_cast<Float>(finite) + std::bit_cast<Float>(kMagic)) - kMagic;

    Int code = kWideBias > kBias && finite < kSmallestNormal ? subnormal : normal;
    code = code < kOverflow ? code : kOverflow;
    code =
        magnitude > kInfinity ? (kHasInfinity ? kOverflow | 1 << (kFractionBits - 1) : kNan) : code;
    const Unsigned sign = std::bit_cast<Unsigned>(value) >> (8 * sizeof(Int) - 1) << kSignBit;
    return static_cast<Bits>(static_cast<Unsigned>(code) | sign);
  }
};

// The one place where a real dtype becomes a type: returns visit(its Number).
template <typename Visit>
auto WithNumber(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::kBool:
      return visit(BoolNumber());
    case DType::kInt8:
      return visit(IntegerNumber<std::int8_t, std::int32_t>());
    case DType::kInt16:
      return visit(IntegerNumber<std::int16_t, std::int32_t>());
    case DType::kInt32:
      return visit(IntegerNumber<std::int32_t, std::int32_t>());
    case DType::kInt64:
      return visit(IntegerNumber<std::int64_t, std::int64_t>());
    case DType::kUint8:
      return visit(IntegerNumber<std::uint8_t, std::int32_t>());
    case DType::kUint16:
      return visit(IntegerNumber<std::uint16_t, std::int32_t>());
    case DType::kUint32:
      return visit(IntegerNumber<std::uint32_t, std::int64_t>());
    case DType::kUint64:
      return visit(IntegerNumber<std::uint64_t, std::uint64_t>());
    case DType::kFloat8E4m3fn:
      return visit(SmallFloatNumber<4, 3, false>());
    case DType::kFloat8E5m2:
      return visit(SmallFloatNumber<5, 2>());
    case DType::kFloat16:
      return visit(SmallFloatNumber<5, 10>());
    case DType::kBfloat16:
      return visit(SmallFloatNumber<8, 7>());
    case DType::kFloat32:
      return visit(NativeFloatNumber<float>());
    default:
      return visit(NativeFloatNumber<double>());
  }
}

}  // namespace reaxis
