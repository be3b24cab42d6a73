// Chooses how arrays are stored, and writes their chunks.
#pragma once

#include <string>
#include <vector>

#include "core/formats/format.h"
#include "core/formats/zarr/metadata.h"
#include "core/io/output_tree.h"

namespace reaxis {

// One for each output of the job.
absl::StatusOr<std::vector<ZarrArray>> ChooseZarrArrays(const Contents& contents, const Job& job,
                                                        int version);

std::vector<ChunkLayout> LayoutsOf(std::span<const ZarrArray> arrays);

// Runs the job. The chunks of each output go to the folder of its prefix.
absl::Status WriteZarrChunks(const Job& job, std::span<const ZarrArray> arrays,
                             std::span<const std::string> prefixes, OutputTree& tree);

}  // namespace reaxis
