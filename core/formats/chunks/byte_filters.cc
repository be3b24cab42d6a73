#include "core/formats/chunks/byte_filters.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

namespace reaxis {
namespace {

// Table i gives what a byte adds to the checksum when i more bytes follow it.
constexpr auto kCrcTables = [] {
  constexpr std::uint32_t kPolynomial = 0x82F63B78;
  std::array<std::array<std::uint32_t, 256>, 8> tables = {};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t crc = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * kPolynomial);
      table[byte] = crc;
    }
  }
  return tables;
}();

// The compiler vectorises this where `size` is a constant.
template <bool kShuffles>
void MoveBytes(const std::byte* __restrict from, std::size_t count, auto size,
               std::byte* __restrict into) {
  for (std::size_t element = 0; element < count; ++element) {
    for (std::size_t byte = 0; byte < size; ++byte) {
      const std::size_t plain = element * size + byte;
      const std::size_t shuffled = byte * count + element;
      into[kShuffles ? shuffled : plain] = from[kShuffles ? plain : shuffled];
    }
  }
}

template <bool kShuffles>
void MoveAllBytes(std::span<const std::byte> from, std::size_t size, std::byte* into) {
  const std::size_t count = from.size() / size;
  const auto move = [&](auto known) { MoveBytes<kShuffles>(from.data(), count, known, into); };
  if (size == 2) {
    move(std::integral_constant<std::size_t, 2>());
  } else if (size == 4) {
    move(std::integral_constant<std::size_t, 4>());
  } else if (size == 8) {
    move(std::integral_constant<std::size_t, 8>());
  } else {
    move(size);
  }
  std::ranges::copy(from.subspan(count * size), into + count * size);
}

}  // namespace

std::uint32_t Crc32c(std::span<const std::byte> bytes) {
  std::uint32_t crc = ~std::uint32_t{0};
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    word ^= crc;
    crc = 0;
    for (int byte = 0; byte < 8; ++byte) crc ^= kCrcTables[7 - byte][(word >> (8 * byte)) & 0xFF];
  }
  for (const std::byte byte : bytes) {
    crc = (crc >> 8) ^ kCrcTables[0][(crc ^ std::to_integer<std::uint32_t>(byte)) & 0xFF];
  }
  return ~crc;
}

// HDF5 sums big-endian pairs of bytes, and gives 65535 for any multiple of that but zero.
std::uint32_t Fletcher32(std::span<const std::byte> bytes) {
  constexpr std::size_t kStretch = 1 << 20;  // The sums of so many bytes cannot overflow.
  const auto reduce = [](std::uint64_t sum) { return sum == 0 ? 0 : (sum - 1) % 65535 + 1; };
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  for (std::size_t start = 0; start < bytes.size(); start += kStretch) {
    const std::size_t end = std::min(start + kStretch, bytes.size());
    for (std::size_t i = start; i < end; i += 2) {
      low += std::to_integer<std::uint64_t>(bytes[i]) << 8;
      if (i + 1 < end) low += std::to_integer<std::uint64_t>(bytes[i + 1]);
      high += low;
    }
    low = reduce(low);
    high = reduce(high);
  }
  return static_cast<std::uint32_t>(high << 16 | low);
}

void ShuffleBytes(std::span<const std::byte> from, std::size_t element_size, std::byte* into) {
  MoveAllBytes<true>(from, element_size, into);
}

void UnshuffleBytes(std::span<const std::byte> from, std::size_t element_size, std::byte* into) {
  MoveAllBytes<false>(from, element_size, into);
}

}  // namespace reaxis
