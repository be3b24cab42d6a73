// What the fuzz targets of the file formats share.
#pragma once

#include <cstddef>
#include <cstdint>

namespace reaxis {

// Reads the bytes as a file of that format, and aborts unless the outcome is a clean refusal or
// tensors that are what they claim to be. The options follow from the input's length, so that a
// corpus is made of plain files.
void FuzzReader(const char* format, const std::uint8_t* data, std::size_t size);

}  // namespace reaxis
