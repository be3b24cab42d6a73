#include "core/images/exif.h"

#include <cstdint>
#include <string_view>

namespace reaxis {

std::optional<int> ExifOrientation(std::span<const std::byte> segment) {
  constexpr std::string_view kMagic("Exif\0\0", 6);
  constexpr std::uint64_t kOrientationTag = 0x112;
  constexpr std::uint64_t kShortType = 3;
  constexpr std::uint64_t kLongType = 4;
  constexpr std::uint64_t kEntryBytes = 12;

  std::string_view tiff(reinterpret_cast<const char*>(segment.data()), segment.size());
  if (!tiff.starts_with(kMagic)) return std::nullopt;
  tiff.remove_prefix(kMagic.size());
  const bool big_endian = tiff.starts_with("MM");
  if (!big_endian && !tiff.starts_with("II")) return 1;
  // What lies past the end reads as 0, which is no tag and no orientation.
  const auto number = [&](std::uint64_t offset, std::uint64_t bytes) {
    std::uint64_t value = 0;
    for (std::uint64_t i = 0; i < bytes && offset + bytes <= tiff.size(); ++i) {
      const char byte = tiff[offset + (big_endian ? i : bytes - 1 - i)];
      value = value << 8 | static_cast<unsigned char>(byte);
    }
    return value;
  };

  // A directory is a count and its entries, each a tag, a type, a count and a value.
  const std::uint64_t directory = number(4, 4);
  const std::uint64_t end = directory + 2 + number(directory, 2) * kEntryBytes;
  for (std::uint64_t entry = directory + 2; entry < end; entry += kEntryBytes) {
    if (number(entry, 2) != kOrientationTag) continue;
    const std::uint64_t type = number(entry + 2, 2);
    if ((type != kShortType && type != kLongType) || number(entry + 4, 4) != 1) return 1;
    const std::uint64_t value = number(entry + 8, type == kShortType ? 2 : 4);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

}  // namespace reaxis
