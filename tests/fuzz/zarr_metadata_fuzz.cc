// The document of an array, as either version. What is accepted must be safe to plan with.
#include <cstdint>

#include "core/base/status.h"
#include "core/formats/zarr/attributes.h"
#include "core/io/chunked.h"

namespace reaxis {
namespace {

void CheckZarrArray(const JsonValue& document, int version) {
  absl::StatusOr<ZarrArray> array = ParseZarrArray(document, version);
  const std::string_view message = FromAbsl(array.status().message());
  REAXIS_CHECK(Printable(message, std::string::npos) == message);
  REAXIS_CHECK(array.ok() || absl::IsInvalidArgument(array.status()));
  if (!array.ok()) return;

  const ChunkLayout& layout = array->layout;
  REAXIS_CHECK(ByteSize(layout.spec).ok() && ByteSize({layout.spec.dtype, layout.chunk}).ok());
  REAXIS_CHECK(layout.chunk_bytes() > 0 && ChunkStrides(layout).size() == layout.spec.shape.size());
  REAXIS_CHECK(std::ssize(array->fill) == ElementSize(layout.spec.dtype));
  const std::string key = array->Key(layout.counts());
  REAXIS_CHECK(key[0] != '/' && key.find("..") == key.npos);
  if (array->sharding) {
    REAXIS_CHECK(array->sharding->Locate(layout.counts()).second < array->sharding->index_bytes());
  }
  if (const auto codecs = CodecChain::Create(array->codecs, layout.chunk_bytes()); codecs.ok()) {
    REAXIS_CHECK(codecs->scratch_bytes() >= 0);
  }
  const ResultLabels labels = ReadZarrLabels(*array, document, document["attributes"]);
  REAXIS_CHECK(JsonValue::Parse(Cat("{", ZarrArrayFields(*array), "}")).ok());
  REAXIS_CHECK(!AttributesJson(WriteZarrLabels(labels, /*for_xarray=*/true, *array)).empty());
}

}  // namespace
}  // namespace reaxis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto document = reaxis::JsonValue::Parse({reinterpret_cast<const char*>(data), size});
  if (!document.ok()) return 0;
  for (const int version : {2, 3}) reaxis::CheckZarrArray(*document, version);
  return 0;
}
