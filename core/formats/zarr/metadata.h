// The metadata of an array, in terms that suit both versions.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "core/formats/chunks/codecs.h"
#include "core/formats/json/tree.h"
#include "core/formats/zarr/shards.h"
#include "core/tensor/chunk_layout.h"

namespace reaxis {

// The files that make a folder an array or a group, in the order in which they are looked for.
inline constexpr std::array kZarrDocuments = {"zarr.json", ".zarray", ".zgroup"};

struct ZarrArray {
  // The name of the file that holds a chunk, or a shard, within the array's folder.
  std::string Key(const Indices& position) const;

  int version = 3;
  ChunkLayout layout;  // With shards, of the chunks within them.
  std::optional<Sharding> sharding;
  std::vector<Codec> codecs;
  bool big_endian = false;
  std::string fill;         // One little-endian element.
  bool states_fill = true;  // Version 2 may leave it open, and it is then read as zero.
  char separator = '/';
  bool keys_start_with_c = true;
};

// Takes the document of zarr.json or .zarray. What reaxis cannot read is refused by its name.
absl::StatusOr<ZarrArray> ParseZarrArray(const JsonValue& document, int version);

// Whether the array's data type is one of the dtypes, whatever else may be wrong with it.
bool HoldsNumbers(const JsonValue& document, int version);

// The fields of that document, other than attributes and axis names, with commas between them.
std::string ZarrArrayFields(const ZarrArray& array);

}  // namespace reaxis
