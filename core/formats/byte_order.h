#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/tensor/numbers.h"

namespace reaxis {

// Turns big-endian numbers into little-endian ones, or back. Each has `width` bytes, which is 1, 2,
// 4 or 8, so a complex number counts as two.
inline void ReverseEachNumber(std::span<std::byte> bytes, Index width) {
  std::byte* const data = bytes.data();
  const Index count = std::ssize(bytes) / width;
  for (Index i = 0; width == 2 && i < count; ++i) {
    WriteNumber(data, i, __builtin_bswap16(ReadNumber<std::uint16_t>(data, i)));
  }
  for (Index i = 0; width == 4 && i < count; ++i) {
    WriteNumber(data, i, __builtin_bswap32(ReadNumber<std::uint32_t>(data, i)));
  }
  for (Index i = 0; width == 8 && i < count; ++i) {
    WriteNumber(data, i, __builtin_bswap64(ReadNumber<std::uint64_t>(data, i)));
  }
}

}  // namespace reaxis
