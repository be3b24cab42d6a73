// Maps the elements of every dtype to signed integers that have their order, so that the code which
// compares them is compiled for three widths and no more.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

namespace reaxis {

// Bits is the unsigned integer as wide as an element. All NaNs have one key, as have both zeros.
template <typename Bits>
class KeyCode {
 public:
  using Signed = std::make_signed_t<Bits>;
  using Key = std::conditional_t<sizeof(Bits) == 1, std::int16_t, Signed>;

  static constexpr Signed kMagnitude = std::numeric_limits<Signed>::max();

  KeyCode(DType dtype, bool descending)
      : is_float_(IsFloat(dtype)),
        infinity_(InfinityOf(dtype)),
        flip_((descending ? -1 : 0) ^ (KindOf(dtype) == DTypeKind::kUnsigned ? ~kMagnitude : 0)) {}

  bool is_float() const { return is_float_; }

  // These two are for floats.
  Key nan() const { return kMagnitude ^ flip_; }
  Key zero() const { return flip_; }

  REAXIS_INLINE Key Encode(Bits bits) const {
    return is_float_ ? EncodeFloat(bits) : EncodeInteger(bits);
  }
  REAXIS_INLINE Bits Decode(Key key) const {
    return is_float_ ? DecodeFloat(key) : DecodeInteger(key);
  }

  REAXIS_INLINE Key EncodeInteger(Bits bits) const { return static_cast<Signed>(bits) ^ flip_; }
  REAXIS_INLINE Bits DecodeInteger(Key key) const { return key ^ flip_; }

  REAXIS_INLINE Key EncodeFloat(Bits bits) const {
    const Signed magnitude = bits & kMagnitude;
    const Signed value = static_cast<Signed>(bits) < 0 ? -magnitude : magnitude;
    return static_cast<Signed>(magnitude > infinity_ ? kMagnitude : value) ^ flip_;
  }
  REAXIS_INLINE Bits DecodeFloat(Key key) const {
    const Signed value = key ^ flip_;
    return value < 0 ? (Bits{0} - static_cast<Bits>(value)) | ~kMagnitude : value;
  }

  // Whether decoding a float's key gives other bits.
  REAXIS_INLINE bool LosesBits(Bits bits) const {
    return (static_cast<Signed>(bits & kMagnitude) > infinity_) |
           (static_cast<Signed>(bits) == ~kMagnitude);
  }

 private:
  // The largest magnitude that is not NaN.
  static Signed InfinityOf(DType dtype) {
    return WithNumber(dtype, []<typename Number>(Number) {
      const auto bits = Number::Narrow(std::numeric_limits<double>::infinity());
      if constexpr (sizeof(bits) == sizeof(Signed)) {
        return std::min<Signed>(std::bit_cast<Signed>(bits), kMagnitude - 1);
      } else {
        return Signed{0};
      }
    });
  }

  bool is_float_;
  Signed infinity_;
  Signed flip_;
};

// Returns visit(a Bits as wide as the dtype).
template <typename Visit>
auto WithBits(DType dtype, Visit visit) {
  switch (ElementSize(dtype)) {
    case 1:
      return visit(std::uint8_t{});
    case 2:
      return visit(std::uint16_t{});
    case 4:
      return visit(std::uint32_t{});
    default:
      return visit(std::uint64_t{});
  }
}

}  // namespace reaxis
