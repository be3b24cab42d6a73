#include "client/cli/show/info.h"

#include <algorithm>
#include <array>

#include "client/cli/show/variable_info.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis::cli {
namespace {

constexpr std::size_t kLongestShown = 400;

struct Entry {
  std::string dtype;  // This and the shape are empty where the container does not tell.
  std::string shape;
  Index bytes = 0;
  std::string error;
};

Entry EntryOf(const Member& member) {
  const absl::StatusOr<Input>& tensor = member.tensor;
  const StoredMember& stored = member.stored;
  if (tensor.ok()) {
    return {Cat(tensor->spec.dtype), Cat(tensor->spec.shape), DataBytes(tensor->spec)};
  }
  return {stored.dtype, stored.dtype.empty() ? "" : Cat(stored.shape),
          stored.bytes ? stored.bytes->size() : 0, std::string(tensor.status().message())};
}

void WriteTable(const InputFile& file, const MetadataView& metadata, TextWriter& text) {
  const auto aligned_cells = [](const Member& member, const Entry& entry) {
    return std::array{Printable(member.name, kLongestShown), Printable(entry.dtype), entry.shape};
  };
  std::array<std::size_t, 3> widths = {};
  for (const Member* member : file.picked) {
    const auto cells = aligned_cells(*member, EntryOf(*member));
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], cells[i].size());
    }
  }
  Index total = 0;
  for (const Member* member : file.picked) {
    const Entry entry = EntryOf(*member);
    auto cells = aligned_cells(*member, entry);
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > 0) text.Add(cells[i].append(widths[i] + 2 - cells[i].size(), ' '));
    }
    text.Add(Cat(FormatBytes(entry.bytes), VariableText(*member),
                 entry.error.empty() ? "" : "  unreadable: ", entry.error, "\n"));
    total = SaturatingAdd(total, entry.bytes);
  }
  if (file.picked.size() != 1) {
    text.Add(Cat(file.picked.size(), " tensors, ", FormatBytes(total), "\n"));
  }
  for (const auto& [key, value] : metadata) {
    text.Add(Cat("metadata ", Printable(key), ": ", Printable(value, kLongestShown), "\n"));
  }
}

void WriteAsJson(const InputFile& file, const MetadataView& metadata, TextWriter& text) {
  text.Add(Cat(R"({"format":")", file.contents.format->name, R"(","tensors":[)"));
  std::string_view comma;
  for (const Member* member : file.picked) {
    const Entry entry = EntryOf(*member);
    text.Add(Cat(std::exchange(comma, ","), R"({"name":)"));
    WriteJsonString(member->name, text);
    if (!entry.dtype.empty()) {
      text.Add(R"(,"dtype":)");
      WriteJsonString(entry.dtype, text);
      text.Add(Cat(R"(,"shape":)", entry.shape));
    }
    text.Add(Cat(R"(,"bytes":)", entry.bytes, VariableJson(*member),
                 entry.error.empty() ? "" : Cat(R"(,"error":)", QuoteJson(entry.error)), "}"));
  }
  text.Add(Cat("]", GroupsJson(file.contents.groups), R"(,"metadata":{)"));
  comma = "";
  for (const auto& [key, value] : metadata) {
    text.Add(std::exchange(comma, ","));
    WriteJsonString(key, text);
    text.Add(":");
    WriteJsonString(value, text);
  }
  text.Add("}}\n");
}

}  // namespace

absl::Status PrintInfo(const InputFile& file, bool json) {
  REAXIS_ASSIGN_OR_RETURN(const auto output, Output::Create("-"));
  TextWriter text(output.get());
  const MetadataView metadata = MetadataOf(file.contents.shards).value_or(MetadataView());
  (json ? WriteAsJson : WriteTable)(file, metadata, text);
  REAXIS_RETURN_IF_ERROR(text.Finish());
  return output->Commit();
}

}  // namespace reaxis::cli
