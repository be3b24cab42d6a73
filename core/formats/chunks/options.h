// How the outputs of a chunked format are to be stored.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/formats/chunks/codecs.h"
#include "core/formats/format.h"

namespace reaxis {

// Takes "zstd", "gzip" or "blosc", each with a level as in "zstd:3", or "none", which gives no
// codec. The caller sets the element size.
absl::StatusOr<std::vector<Codec>> ParseCompressor(std::string_view text);

// --chunks and --shards are not meant for a member that only goes along.
WriteOptions OptionsFor(const Contents& contents, const Job& job);

// The size to aim at for chunks that nobody chose.
Index UsualChunkBytes(const WriteOptions& options);

// The chunks of one output. They are those of --chunks if that has the output's rank, or else the
// input's if the output has its axes, or else runs of up to 2 MiB.
Shape ChooseChunks(const WriteOptions& options, const Job& job, const TensorSpec& output);

}  // namespace reaxis
