#include "tests/fuzz/reader.h"

#include <algorithm>
#include <vector>

#include "core/base/status.h"
#include "core/formats/format.h"
#include "core/formats/signatures.h"
#include "core/io/chunked.h"
#include "core/io/memory.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

void CheckSafeToShow(std::string_view text) {
  REAXIS_CHECK(Printable(text, std::string::npos) == text);
}

void CheckOutcome(const absl::Status& status) {
  REAXIS_CHECK(status.ok() || absl::IsInvalidArgument(status));
  CheckSafeToShow(FromAbsl(status.message()));
}

// Store::Read would decode a narrow chunk anew for each of its rows.
absl::Status ReadFirstChunks(const ChunkedStore& store) {
  constexpr Index kMostDecoded = 16 << 20;
  constexpr Index kMostChunks = 1024;
  const ChunkLayout& layout = store.layout();
  const Shape counts = layout.counts();
  const BoxGrid grid(Box::Whole(counts), Shape(counts.size(), 1));
  const Index count = std::min({grid.size(), kMostChunks, kMostDecoded / layout.chunk_bytes()});
  if (count == 0) return absl::OkStatus();  // A run would hold a chunk to its memory limit.
  std::vector<std::byte> chunk(layout.chunk_bytes());
  std::vector<std::byte> scratch(layout.scratch_bytes);
  for (Index number = 0; number < count; ++number) {
    REAXIS_RETURN_IF_ERROR(store.ReadChunk(grid[number].origin, chunk, scratch));
  }
  return absl::OkStatus();
}

void CheckTensor(const Input& tensor) {
  const absl::StatusOr<Index> bytes = ByteSize(tensor.spec);
  REAXIS_CHECK(bytes.ok() && *bytes == tensor.store->size());
  constexpr Index kMostRead = 1 << 20;
  const ChunkedStore* chunks = ChunksOf(tensor);
  const absl::Status read =
      chunks != nullptr ? ReadFirstChunks(*chunks) : ReadHead(*tensor.store, kMostRead).status();
  CheckOutcome(read);
  if (read.ok()) CheckOutcome(tensor.store->Finish());
}

ReadOptions OptionsFrom(std::size_t seed) {
  // Multiplying spreads neighbouring lengths over all the choices.
  std::uint64_t bits = seed * 0x9e3779b97f4a7c15 >> 16;
  const auto draw = [&](std::uint64_t count) { return std::exchange(bits, bits / count) % count; };
  ReadOptions options;
  if (draw(2) == 0) options.dtype = AllDTypes()[draw(AllDTypes().size())];
  if (draw(3) == 0) options.table.header = draw(2) == 0;
  if (draw(4) == 0) options.table.delimiter = ",;\t "[draw(4)];
  if (draw(4) == 0) options.table.decimal = ".,"[draw(2)];
  const std::vector<std::string> picks[] = {{"1:"}, {"-1", "0"}, {"a"}, {"b", ":1"}};
  if (draw(3) == 0) options.table.columns = picks[draw(std::size(picks))];
  options.table.keep_empty_rows = draw(3) == 0;
  if (draw(4) == 0) options.table.skip_rows = draw(3);
  if (draw(4) == 0) options.table.comment = draw(2) == 0 ? "" : "#;";
  if (draw(4) == 0) options.table.quote = "'\""[draw(3)];
  return options;
}

}  // namespace

void FuzzReader(const char* format, const std::uint8_t* data, std::size_t size) {
  const SharedBytes bytes = {std::as_bytes(std::span(data, size))};
  for (const ReadOptions& options : {ReadOptions(), OptionsFrom(size)}) {
    SpoolSpace space;
    auto input = FileOrPipe::FromStore(std::make_shared<MemoryStore>(bytes), space);
    const Format& reader = **FindFormat(format);
    reader.recognises(input->head());
    ForeignKind(input->head());
    HeaderBudget budget;
    const absl::StatusOr<TensorFile> file = reader.read(*input, options, budget);
    CheckOutcome(file.status());
    if (!file.ok()) continue;
    CheckSafeToShow(file->note);
    CheckSafeToShow(file->other_fields);
    for (const Member& member : file->members) {
      CheckOutcome(member.tensor.status());
      if (member.tensor.ok()) CheckTensor(*member.tensor);
    }
  }
}

}  // namespace reaxis
