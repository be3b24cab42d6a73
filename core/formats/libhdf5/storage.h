// How and where a dataset's elements are stored.
#pragma once

#include <string>
#include <vector>

#include "core/formats/hdf5/protocol.h"
#include "core/formats/libhdf5/handle.h"

namespace reaxis::hdf5 {

// Completes an entry that has its shape. If it cannot be read this fails, and says why.
absl::Status DescribeStorage(hid_t dataset, Entry& entry);

// For `count` chunks from the one with the row-major number `first`.
std::vector<ChunkPlace> LocateChunks(hid_t dataset, Index first, Index count);

// The elements of a box, as DescribeStorage's dtype. What lies outside the dataset is zero.
absl::StatusOr<std::string> DecodeBox(hid_t dataset, const Indices& origin, const Shape& box);

}  // namespace reaxis::hdf5
