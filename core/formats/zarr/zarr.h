// Zarr 2 and 3, in a folder: an array, or a group of arrays that are named by their paths.
#pragma once

#include <string>
#include <vector>

#include "core/formats/format.h"

namespace reaxis {

// Whether `path` is a folder with the metadata of an array or a group.
bool IsZarrFolder(const std::string& path);

// Whether `path` has the name of that metadata.
bool IsZarrMetadata(const std::string& path);

absl::StatusOr<TensorFile> ReadZarr(const std::string& path, HeaderBudget& budget);

// Replaces an older store at `path`, and no other folder that has anything in it.
absl::Status WriteZarr(const Contents& contents, const std::string& path);

// For the table of formats. A file or a stream cannot hold a store, so the first two only say that.
absl::StatusOr<TensorFile> RefuseZarrInFile(FileOrPipe& input, const ReadOptions& options,
                                            HeaderBudget& budget);
absl::Status RefuseZarrToStream(const Contents& contents, Output& output);
absl::StatusOr<std::vector<ChunkLayout>> LayOutZarr(const Contents& contents, const Job& job);

}  // namespace reaxis
