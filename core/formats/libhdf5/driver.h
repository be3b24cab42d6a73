// A file driver for libhdf5 whose bytes come from reaxis and go to it. The library can open no
// other file, whatever a link, a virtual dataset or a superblock may ask for.
#pragma once

#include <optional>

#include "absl/functional/function_ref.h"
#include "core/formats/hdf5/protocol.h"
#include "core/formats/libhdf5/handle.h"

namespace reaxis::hdf5 {

// Ends the process if reaxis is gone.
void Tell(const Message& message);
Message Listen();

absl::StatusOr<Handle> OpenFile(Index size);
absl::StatusOr<Handle> CreateFile();

// The size that the file which was closed last must have.
Index ClosedSize();

// Within PlaceOfData, its address stands for any amount of data to write.
inline constexpr char kDataToPlace = 0;

// Runs `call` without moving raw data, and gives the place that it would have read or written. The
// library's own way to find a chunk, H5Dget_chunk_info_by_coord, walks the whole index each time.
std::optional<ChunkPlace> PlaceOfData(absl::FunctionRef<void()> call);

}  // namespace reaxis::hdf5
