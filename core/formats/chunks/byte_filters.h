// The codecs that need no library: checksums, and shuffling.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace reaxis {

std::uint32_t Crc32c(std::span<const std::byte> bytes);
std::uint32_t Fletcher32(std::span<const std::byte> bytes);

// Bytes past the last whole element stay at the end.
void ShuffleBytes(std::span<const std::byte> from, std::size_t element_size, std::byte* into);
void UnshuffleBytes(std::span<const std::byte> from, std::size_t element_size, std::byte* into);

}  // namespace reaxis
