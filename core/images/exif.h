#pragma once

#include <cstddef>
#include <optional>
#include <span>

namespace reaxis {

// The orientation, from 1 to 8, in the body of a JPEG's APP1 segment, or nothing if that is not
// EXIF. Takes any bytes: as in viewers, EXIF without a valid orientation means 1, upright.
std::optional<int> ExifOrientation(std::span<const std::byte> segment);

}  // namespace reaxis
