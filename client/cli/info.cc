#include "client/cli/info.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis::cli {
namespace {

constexpr std::size_t kLongestShown = 400;

struct Entry {
  std::string name;
  std::string dtype;  // This and the shape are empty where the container does not tell.
  std::string shape;
  Index bytes = 0;
  std::string error;
};

std::vector<Entry> EntriesOf(const InputFile& file) {
  std::vector<Entry> entries;
  for (const Member* member : file.picked) {
    const auto& [name, tensor, stored] = *member;
    if (tensor.ok()) {
      const TensorSpec& spec = tensor->spec;
      entries.push_back({name, Cat(spec.dtype), Cat(spec.shape), DataBytes(spec)});
    } else {
      entries.push_back({name, stored.dtype, stored.dtype.empty() ? "" : Cat(stored.shape),
                         stored.bytes->size(), std::string(tensor.status().message())});
    }
  }
  return entries;
}

}  // namespace

std::string InfoTable(const InputFile& file) {
  const std::vector<Entry> entries = EntriesOf(file);
  std::vector<std::array<std::string, 4>> rows;
  std::array<std::size_t, 3> widths = {};
  Index total = 0;
  for (const Entry& entry : entries) {
    rows.push_back(
        {Printable(entry.name, kLongestShown), Printable(entry.dtype), entry.shape,
         Cat(FormatBytes(entry.bytes), entry.error.empty() ? "" : "  unreadable: ", entry.error)});
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], rows.back()[i].size());
    }
    total = SaturatingAdd(total, entry.bytes);
  }
  std::string text;
  for (auto& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > 0) text += row[i].append(widths[i] + 2 - row[i].size(), ' ');
    }
    text += row.back() + "\n";
  }
  if (entries.size() != 1) text += Cat(entries.size(), " tensors, ", FormatBytes(total), "\n");
  for (const auto& [key, value] : MetadataOf(file.contents).value_or(Metadata())) {
    text += Cat("metadata ", Printable(key), ": ", Printable(value, kLongestShown), "\n");
  }
  return text;
}

std::string InfoJson(const InputFile& file) {
  std::string text = Cat(R"({"format":")", file.contents.format->name, R"(","tensors":[)");
  for (const Entry& entry : EntriesOf(file)) {
    text += Cat(text.back() == '[' ? "" : ",", R"({"name":)", QuoteJson(entry.name));
    if (!entry.dtype.empty()) {
      text += Cat(R"(,"dtype":)", QuoteJson(entry.dtype), R"(,"shape":)", entry.shape);
    }
    text += Cat(R"(,"bytes":)", entry.bytes,
                entry.error.empty() ? "" : Cat(R"(,"error":)", QuoteJson(entry.error)), "}");
  }
  text += R"(],"metadata":{)";
  for (const auto& [key, value] : MetadataOf(file.contents).value_or(Metadata())) {
    text += Cat(text.back() == '{' ? "" : ",", QuoteJson(key), ":", QuoteJson(value));
  }
  return text + "}}\n";
}

}  // namespace reaxis::cli
