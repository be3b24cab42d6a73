#include "core/formats/zarr/metadata.h"

#include <algorithm>
#include <array>

#include "core/base/status.h"
#include "core/formats/text/element.h"
#include "core/formats/zarr/fill.h"
#include "core/io/chunked.h"
#include "core/io/npy_header.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Each codec makes a chunk's buffers larger, and no store in use has half as many.
constexpr std::size_t kMostCodecs = 16;

std::string Shown(const JsonValue& value) { return Printable(value.ToJson()); }

absl::StatusOr<Index> IntegerOf(const JsonValue& value, std::string_view what, Index least) {
  Index number = 0;
  if (value.kind == JsonEvent::kNumber &&
      ParseElement(value.text, DType::kInt64, reinterpret_cast<std::byte*>(&number)) ==
          Parsed::kOk &&
      number >= least) {
    return number;
  }
  return Invalid("its ", what, " has ", Shown(value), ", which is no integer from ", least, " on");
}

// `rank` is how many there must be, if that is known.
absl::StatusOr<Shape> IntegersOf(const JsonValue& list, std::string_view what, Index least,
                                 std::optional<std::size_t> rank) {
  if (list.kind != JsonEvent::kArray || list.items.size() != rank.value_or(list.items.size())) {
    return Invalid("its ", what, " is ", Shown(list), ", not a list with a number for each axis");
  }
  Shape numbers;
  for (const JsonValue& item : list.items) {
    REAXIS_ASSIGN_OR_RETURN(numbers.emplace_back(), IntegerOf(item, what, least));
  }
  return numbers;
}

// Version 3 names a part by a string, or by an object with a configuration.
std::string_view NameOfPart(const JsonValue& part) {
  const JsonValue& name = part.kind == JsonEvent::kString ? part : part["name"];
  return name.kind == JsonEvent::kString ? name.text : std::string_view();
}

// Version 2 has NumPy's codes for the dtypes that NumPy has.
std::string DTypeCode(DType dtype) {
  const std::string descr = NumpyDescr(dtype);
  return descr[1] == 'V' ? std::string(DTypeName(dtype)) : descr;
}

absl::Status ParseDataType(const JsonValue& type, ZarrArray& array) {
  std::string name(array.version == 3 || type.kind == JsonEvent::kString ? NameOfPart(type) : "");
  const bool has_order = array.version == 2 && name.find_first_of("<>|") == 0;
  array.big_endian = has_order && name[0] == '>';
  if (has_order) name[0] = name.size() == 3 && name[2] == '1' ? '|' : '<';
  for (const DType dtype : AllDTypes()) {
    if (name != (array.version == 3 ? std::string(DTypeName(dtype)) : DTypeCode(dtype))) continue;
    array.layout.spec.dtype = dtype;
    return absl::OkStatus();
  }
  return Invalid("its data type is ", Shown(type), ", and reaxis reads only plain numbers");
}

// One that turns bytes into bytes, under the name that either version or numcodecs has for it.
absl::Status AddCodec(std::string_view name, const JsonValue& settings, ZarrArray& array) {
  const std::string_view plain = name.substr(name.starts_with("numcodecs.") ? 10 : 0);
  for (const Codec::Kind kind : {Codec::kZstd, Codec::kGzip, Codec::kZlib, Codec::kBlosc,
                                 Codec::kShuffle, Codec::kCrc32c, Codec::kFletcher32}) {
    if (plain != CodecName(kind) || settings["location"].Is("start")) continue;
    if (array.codecs.size() == kMostCodecs) return Invalid("it has over ", kMostCodecs, " codecs");
    Codec& codec = array.codecs.emplace_back(Codec{kind, 0, 4});
    if (kind == Codec::kShuffle && !settings["elementsize"].is_null()) {
      REAXIS_ASSIGN_OR_RETURN(codec.element_size,
                              IntegerOf(settings["elementsize"], "elementsize", 0));
      codec.element_size = std::max<Index>(codec.element_size, 1);
    }
    return absl::OkStatus();
  }
  return Invalid("it has the codec ", Quoted(name),
                 ", and reaxis reads zstd, blosc, gzip, zlib, shuffle, crc32c and fletcher32");
}

absl::Status ParseSeparator(const JsonValue& value, ZarrArray& array) {
  array.separator = value.Is("/") || (value.is_null() && array.keys_start_with_c) ? '/' : '.';
  if (value.is_null() || value.Is("/") || value.Is(".")) return absl::OkStatus();
  return Invalid("its keys have the separator ", Shown(value), R"(, which must be "/" or ".")");
}

absl::Status ParseVersion2(const JsonValue& document, ZarrArray& array) {
  ChunkLayout& layout = array.layout;
  REAXIS_ASSIGN_OR_RETURN(layout.chunk,
                          IntegersOf(document["chunks"], "chunks", 1, layout.order.size()));
  const JsonValue& order = document["order"];
  if (!order.Is("C") && !order.Is("F")) return Invalid("its order is ", Shown(order));
  if (order.Is("F")) std::ranges::reverse(layout.order);
  const JsonValue& filters = document["filters"];
  if (!filters.is_null() && filters.kind != JsonEvent::kArray) {
    return Invalid("its filters are ", Shown(filters), ", not a list");
  }
  for (const JsonValue& filter : filters.items) {
    REAXIS_RETURN_IF_ERROR(AddCodec(filter["id"].text, filter, array));
  }
  if (const JsonValue& compressor = document["compressor"]; !compressor.is_null()) {
    REAXIS_RETURN_IF_ERROR(AddCodec(compressor["id"].text, compressor, array));
  }
  array.keys_start_with_c = false;
  return ParseSeparator(document["dimension_separator"], array);
}

absl::StatusOr<bool> IsBigEndian(const JsonValue& codec) {
  const JsonValue& endian = codec["configuration"]["endian"];
  if (endian.is_null() || endian.Is("little") || endian.Is("big")) return endian.Is("big");
  return Invalid("its byte order is ", Shown(endian));
}

absl::Status ParseSharding(const JsonValue& settings, ZarrArray& array) {
  ChunkLayout& layout = array.layout;
  REAXIS_ASSIGN_OR_RETURN(const Shape inner, IntegersOf(settings["chunk_shape"], "chunk_shape", 1,
                                                        layout.order.size()));
  Sharding& sharding = array.sharding.emplace(Sharding{layout.chunk, layout.order});
  for (DimensionIndex place = 0; place < Rank(inner); ++place) {
    const Index axis = layout.order[place];
    if (layout.chunk[axis] % inner[place] != 0) {
      return Invalid("its chunks ", inner, " do not divide its shards");
    }
    sharding.counts[axis] /= layout.chunk[axis] = inner[place];
  }
  const JsonValue& place = settings["index_location"];
  if (!place.is_null() && !place.Is("end") && !place.Is("start")) {
    return Invalid("its index_location is ", Shown(place));
  }
  sharding.index_is_first = place.Is("start");
  const std::vector<JsonValue>& codecs = settings["index_codecs"].items;
  sharding.has_checksum = codecs.size() == 2 && NameOfPart(codecs[1]) == "crc32c";
  if (codecs.size() != (sharding.has_checksum ? 2U : 1U) || NameOfPart(codecs[0]) != "bytes") {
    return Invalid("its index_codecs are ", Shown(settings["index_codecs"]),
                   ", and reaxis reads bytes with or without crc32c");
  }
  REAXIS_ASSIGN_OR_RETURN(sharding.big_endian, IsBigEndian(codecs[0]));
  return absl::OkStatus();
}

// Transpositions come first, then one codec that makes bytes of the array, and then the others.
absl::Status ParseCodecs(const JsonValue& list, ZarrArray& array) {
  Indices& order = array.layout.order;
  bool has_bytes = false;
  for (const JsonValue& codec : list.items) {
    const std::string_view name = NameOfPart(codec);
    const JsonValue& settings = codec["configuration"];
    if (!has_bytes && name == "transpose") {
      REAXIS_ASSIGN_OR_RETURN(const Indices axes,
                              IntegersOf(settings["order"], "transpose", 0, order.size()));
      if (!std::ranges::is_permutation(axes, order)) {
        return Invalid("its transpose has ", axes, ", which is no order of its axes");
      }
      order = Pick(order, axes);
    } else if (!has_bytes && name == "bytes") {
      has_bytes = true;
      REAXIS_ASSIGN_OR_RETURN(array.big_endian, IsBigEndian(codec));
    } else if (!has_bytes && name == "sharding_indexed") {
      if (array.sharding || &codec != &list.items.back()) {
        return Invalid("it has sharding_indexed within another codec, which reaxis does not read");
      }
      REAXIS_RETURN_IF_ERROR(ParseSharding(settings, array));
      return ParseCodecs(settings["codecs"], array);
    } else {
      REAXIS_RETURN_IF_ERROR(AddCodec(name, settings, array));
      if (!has_bytes) break;
    }
  }
  return has_bytes ? absl::OkStatus() : Invalid("its codecs must have 'bytes' before any other");
}

absl::Status ParseVersion3(const JsonValue& document, ZarrArray& array) {
  constexpr std::array kFields = {
      "zarr_format", "node_type",       "shape",      "data_type", "chunk_grid",
      "fill_value",  "dimension_names", "attributes", "codecs",    "chunk_key_encoding"};
  for (const JsonValue& field : document.items) {
    const bool may_be_ignored = field["must_understand"].text == "false" ||
                                (field.key == "storage_transformers" && field.items.empty());
    if (may_be_ignored || std::ranges::count(kFields, field.key) > 0) continue;
    return Invalid("it has ", Quoted(field.key), ": ", Shown(field),
                   ", which reaxis does not know");
  }
  const JsonValue& grid = document["chunk_grid"];
  if (NameOfPart(grid) != "regular") {
    return Invalid("its chunk_grid is ", Quoted(NameOfPart(grid)), ", and reaxis reads 'regular'");
  }
  REAXIS_ASSIGN_OR_RETURN(array.layout.chunk,
                          IntegersOf(grid["configuration"]["chunk_shape"], "chunk_shape", 1,
                                     array.layout.order.size()));
  const JsonValue& keys = document["chunk_key_encoding"];
  array.keys_start_with_c = NameOfPart(keys) == "default";
  if (!array.keys_start_with_c && NameOfPart(keys) != "v2") {
    return Invalid("its chunk_key_encoding is ", Shown(keys), ", which reaxis does not know");
  }
  REAXIS_RETURN_IF_ERROR(ParseSeparator(keys["configuration"]["separator"], array));
  return ParseCodecs(document["codecs"], array);
}

std::string CodecJson(const Codec& codec, int version) {
  std::string settings = Cat(R"("level":)", codec.level);
  if (codec.kind == Codec::kZstd && version == 3) settings += R"(,"checksum":false)";
  if (codec.kind == Codec::kBlosc) {
    settings = Cat(R"("cname":"lz4","clevel":)", codec.level, R"(,"blocksize":0,"shuffle":)",
                   version == 2 ? "1" : Cat(R"("shuffle","typesize":)", codec.element_size));
  }
  if (version == 2) return Cat(R"({"id":")", CodecName(codec.kind), R"(",)", settings, "}");
  return Cat(R"({"name":")", CodecName(codec.kind), R"(","configuration":{)", settings, "}}");
}

}  // namespace

std::string ZarrArray::Key(const Indices& position) const {
  const std::string between(1, separator);
  if (position.empty()) return keys_start_with_c ? "c" : "0";
  return Cat(keys_start_with_c ? "c" + between : "", Joined(position, between));
}

bool HoldsNumbers(const JsonValue& document, int version) {
  ZarrArray array{version};
  return ParseDataType(document[version == 3 ? "data_type" : "dtype"], array).ok();
}

absl::StatusOr<ZarrArray> ParseZarrArray(const JsonValue& document, int version) {
  ZarrArray array{version};
  ChunkLayout& layout = array.layout;
  REAXIS_RETURN_IF_ERROR(ParseDataType(document[version == 3 ? "data_type" : "dtype"], array));
  REAXIS_ASSIGN_OR_RETURN(layout.spec.shape, IntegersOf(document["shape"], "shape", 0, {}));
  REAXIS_RETURN_IF_ERROR(ByteSize(layout.spec).status());
  layout.order = AllAxes(Rank(layout.spec.shape));
  REAXIS_RETURN_IF_ERROR((version == 3 ? ParseVersion3 : ParseVersion2)(document, array));
  // To a reader, a shard's index is one more chunk, with an entry for each element.
  if (array.sharding) {
    REAXIS_RETURN_IF_ERROR(CheckHeadroom({layout.spec, array.sharding->counts}));
  }
  REAXIS_RETURN_IF_ERROR(CheckHeadroom(layout));
  REAXIS_ASSIGN_OR_RETURN(array.fill, ParseFill(document["fill_value"], layout.spec.dtype));
  array.states_fill = !document["fill_value"].is_null();
  return array;
}

std::string ZarrArrayFields(const ZarrArray& array) {
  const auto& [dtype, shape] = array.layout.spec;
  const Shape& chunk = array.layout.chunk;
  const std::string fill = array.states_fill ? FillJson(array.fill, dtype) : "null";
  if (array.version == 2) {
    return Cat(R"("zarr_format":2,"shape":)", shape, R"(,"chunks":)", chunk, R"(,"dtype":")",
               DTypeCode(dtype), R"(","compressor":)",
               array.codecs.empty() ? "null" : CodecJson(array.codecs[0], 2), R"(,"fill_value":)",
               fill, R"(,"order":"C","filters":null,"dimension_separator":".")");
  }
  constexpr std::string_view kBytes = R"({"name":"bytes","configuration":{"endian":"little"}})";
  std::string codecs(kBytes);
  for (const Codec& codec : array.codecs) codecs += Cat(",", CodecJson(codec, 3));
  if (array.sharding) {
    codecs = Cat(R"({"name":"sharding_indexed","configuration":{"chunk_shape":)", chunk,
                 R"(,"codecs":[)", codecs, R"(],"index_codecs":[)", kBytes,
                 R"(,{"name":"crc32c"}],"index_location":"start"}})");
  }
  return Cat(R"("zarr_format":3,"node_type":"array","shape":)", shape, R"(,"data_type":")", dtype,
             R"(","chunk_grid":{"name":"regular","configuration":{"chunk_shape":)",
             array.sharding ? array.sharding->ShardShape(chunk) : chunk,
             R"(}},"chunk_key_encoding":{"name":"default","configuration":{"separator":"/"}},)",
             R"("fill_value":)", fill, R"(,"codecs":[)", codecs, "]");
}

}  // namespace reaxis
