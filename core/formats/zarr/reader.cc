#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "core/base/status.h"
#include "core/formats/zarr/array_store.h"
#include "core/formats/zarr/attributes.h"
#include "core/formats/zarr/zarr.h"

namespace reaxis {
namespace {

struct Document {
  JsonValue json;
  std::string name;
  std::string version;  // Of its file.
};

// What is known of an array that cannot be read.
Variable DescribeOpaque(const JsonValue& document, const JsonValue& attributes, int version) {
  ZarrArray outline{version};
  outline.states_fill = false;
  for (const JsonValue& extent : document["shape"].items) {
    outline.layout.spec.shape.push_back(std::strtoll(extent.text.c_str(), nullptr, 10));
  }
  ResultLabels labels = ReadZarrLabels(outline, document, attributes);
  return {.attributes = std::move(labels.attributes),
          .shape = outline.layout.spec.shape,
          .axis_names = std::move(labels.axis_names),
          .holds_numbers = HoldsNumbers(document, version)};
}

class StoreReader {
 public:
  StoreReader(StoreFolder folder, HeaderBudget& budget)
      : folder_(std::make_shared<StoreFolder>(std::move(folder))), budget_(budget) {}

  // Reads the array or the group at `prefix`. A folder that is neither is passed over.
  absl::Status Visit(const std::string& prefix, int parent_version) {
    for (const std::string_view name : kZarrDocuments) {
      const int version = name == "zarr.json" ? 3 : 2;
      if (parent_version != 0 && version != parent_version) continue;
      REAXIS_ASSIGN_OR_RETURN(std::optional<Document> document, Read(prefix, name));
      if (document) return AddNode(prefix, *std::move(document), version);
    }
    Skip(prefix);
    return absl::OkStatus();
  }

  TensorFile file;

 private:
  // The note names only the first.
  void Skip(const std::string& path) {
    file.is_whole = false;
    if (file.note.empty()) {
      file.note = Cat("skipped ", Quoted(path), ", which is no array or group");
    }
  }

  absl::StatusOr<std::optional<Document>> Read(const std::string& prefix, std::string_view name) {
    const std::string path = Cat(prefix, name);
    const auto read = [&]() -> absl::StatusOr<std::optional<Document>> {
      REAXIS_ASSIGN_OR_RETURN(const auto stored, folder_->Open(path));
      if (!stored) return std::nullopt;
      budget_.Borrow(SaturatingMultiply(stored->size, JsonValue::kBytesForEachByte));
      // Attributes are kept by the reader, for the results, and as they are written.
      budget_.Add(SaturatingMultiply(stored->size, 8));
      REAXIS_RETURN_IF_ERROR(budget_.Check());
      std::string text(stored->size, '\0');
      REAXIS_RETURN_IF_ERROR(stored->file.ReadAt(0, AsWritableBytes(text)));
      REAXIS_ASSIGN_OR_RETURN(JsonValue json, JsonValue::Parse(text));
      if (json.kind != JsonEvent::kObject) return Invalid("it is not a JSON object");
      return Document{std::move(json), std::string(name), stored->version};
    };
    auto document = read();
    if (document.ok()) return document;
    return WithContext(PrintablePath(path), document.status());
  }

  absl::Status AddNode(const std::string& prefix, Document document, int version) {
    const JsonValue& type = document.json["node_type"];
    const std::string where = PrintablePath(prefix + document.name);
    if (const JsonValue& stated = document.json["zarr_format"]; stated.text != Cat(version)) {
      return Invalid(where, ": its zarr_format is ", Printable(stated.ToJson()), ", not ", version);
    }
    if (version == 3 && !type.Is("array") && !type.Is("group")) {
      return Invalid(where, ": its node_type is ", Printable(type.ToJson()));
    }
    std::optional<Document> apart;
    if (version == 2) {
      REAXIS_ASSIGN_OR_RETURN(apart, Read(prefix, ".zattrs"));
    }
    const JsonValue& attributes = apart ? apart->json : document.json["attributes"];
    const std::string name = prefix.substr(0, prefix.size() - 1);
    if (version == 3 ? type.Is("array") : document.name == ".zarray") {
      AddArray(name, {folder_, prefix, document.name, document.version}, document.json, attributes,
               version);
      return prefix.empty() ? file.members[0].tensor.status() : absl::OkStatus();
    }
    file.groups.push_back({name, AttributesOf(attributes)});
    document = {};
    apart.reset();
    return AddChildren(prefix, version);
  }

  absl::Status AddChildren(const std::string& prefix, int version) {
    constexpr int kDeepestGroup = 64;
    if (std::ranges::count(prefix, '/') > kDeepestGroup) {
      return Invalid("its groups are nested more than ", kDeepestGroup, " deep");
    }
    REAXIS_ASSIGN_OR_RETURN(const std::vector<std::string> names, folder_->List(prefix));
    for (const std::string& name : names) {
      if (name.starts_with(".reaxis-")) continue;
      if (!name.ends_with('/')) {
        // Hidden files are those of version 2, or of a file manager.
        if (name != "zarr.json" && !name.starts_with('.')) Skip(prefix + name);
        continue;
      }
      if (!folder_->IsLink(prefix + name)) {
        REAXIS_RETURN_IF_ERROR(Visit(prefix + name, version));
        continue;
      }
      file.is_whole = false;
      file.members.push_back({.name = prefix + name.substr(0, name.size() - 1),
                              .tensor = Invalid("it is a link, which may lead outside the store")});
    }
    return absl::OkStatus();
  }

  void AddArray(const std::string& name, const ArrayPlace& place, const JsonValue& document,
                const JsonValue& attributes, int version) {
    budget_.AddTensors(1, std::ssize(name));
    budget_.Add(sizeof(ZarrStore) + sizeof(Variable));
    absl::StatusOr<ZarrArray> array = ParseZarrArray(document, version);
    const auto store = array.ok() ? ZarrStore::Create(place, *array) : array.status();
    if (!store.ok()) {
      file.members.push_back(
          {.name = name,
           .tensor = store.status(),
           .stored = {.bytes = std::make_shared<OpaqueArray>(place, version)},
           .variable = std::make_shared<Variable>(DescribeOpaque(document, attributes, version))});
      return;
    }
    ResultLabels labels = ReadZarrLabels(*array, document, attributes);
    const Input tensor = {.spec = array->layout.spec,
                          .store = *store,
                          .big_endian = array->big_endian,
                          .axis_names = labels.axis_names};
    const Shape& chunk = array->layout.chunk;
    const auto name_of = [](const Codec& each) { return CodecName(each.kind); };
    auto variable = std::make_shared<Variable>(
        Variable{.attributes = std::move(labels.attributes),
                 .shape = array->layout.spec.shape,
                 .axis_names = std::move(labels.axis_names),
                 .chunks = chunk,
                 .shards = array->sharding ? array->sharding->ShardShape(chunk) : Shape(),
                 .codec = Joined(array->codecs, ", ", name_of)});
    file.members.push_back({.name = name, .tensor = tensor, .variable = std::move(variable)});
  }

  const std::shared_ptr<const StoreFolder> folder_;
  HeaderBudget& budget_;
};

}  // namespace

bool IsZarrFolder(const std::string& path) {
  return std::ranges::any_of(kZarrDocuments, [&](const char* name) {
    std::error_code unknown;
    return std::filesystem::exists(std::filesystem::symlink_status(Cat(path, "/", name), unknown));
  });
}

bool IsZarrMetadata(const std::string& path) {
  return std::ranges::count(kZarrDocuments, std::filesystem::path(path).filename().string()) > 0;
}

absl::StatusOr<TensorFile> ReadZarr(const std::string& path, HeaderBudget& budget) {
  if (!IsZarrFolder(path)) {
    return Invalid("it is no Zarr store: it has no zarr.json, .zarray or .zgroup");
  }
  REAXIS_ASSIGN_OR_RETURN(StoreFolder folder, StoreFolder::At(path));
  StoreReader reader(std::move(folder), budget);
  REAXIS_RETURN_IF_ERROR(reader.Visit("", /*parent_version=*/0));
  return std::move(reader.file);
}

absl::StatusOr<TensorFile> RefuseZarrInFile(FileOrPipe& /*input*/, const ReadOptions& /*options*/,
                                            HeaderBudget& /*budget*/) {
  return Invalid("it is a file, and a Zarr store is read from its folder");
}

}  // namespace reaxis
