#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/formats/zarr/array_sink.h"
#include "core/formats/zarr/array_store.h"
#include "core/formats/zarr/attributes.h"
#include "core/formats/zarr/target.h"
#include "core/formats/zarr/zarr.h"

namespace reaxis {
namespace {

// For a job that passes its member on.
const OpaqueArray& OpaqueOf(const Job& job) {
  return dynamic_cast<const OpaqueArray&>(*job.member->stored.bytes);
}

// An array that can only be passed on decides, since its files must stay as they are.
absl::StatusOr<int> VersionToWrite(const Contents& contents) {
  const std::optional<int> asked = contents.options.zarr_format;
  for (const Job& job : contents.jobs) {
    if (job.run) continue;
    const int version = OpaqueOf(job).version;
    if (asked.value_or(version) == version) return version;
    return WithContext(
        Cat("tensor ", Quoted(job.member->name), " cannot be passed on to Zarr ", *asked),
        job.member->tensor.status());
  }
  return asked.value_or(3);
}

// A tensor that never had a name is the store itself.
bool IsLoneArray(const Contents& contents) {
  if (contents.jobs.size() != 1) return false;
  const Job& job = contents.jobs[0];
  return job.outputs.size() == 1 && job.outputs[0].name == "result" &&
         (job.member == nullptr || job.member->name != "result");
}

// Gives the groups that hold the arrays, with the root.
absl::StatusOr<std::set<std::string>> FindGroups(const std::set<std::string>& arrays,
                                                 std::span<const Group> kept) {
  constexpr std::array kReserved = {"",        ".",       "..",      "zarr.json",
                                    ".zarray", ".zgroup", ".zattrs", ".zmetadata"};
  std::set<std::string> groups = {""};
  const auto add_holders = [&](const std::string& name) -> absl::Status {
    for (std::size_t start = 0, end = 0; end != name.npos; start = end + 1) {
      end = name.find('/', start);
      const std::string part = name.substr(start, end - start);
      if (std::ranges::count(kReserved, part) > 0 || part.find('\0') != part.npos ||
          part.starts_with(".reaxis-")) {
        return Invalid(Quoted(name), " is no name for a part of a Zarr store; pass --name");
      }
      if (end != name.npos) groups.insert(name.substr(0, end));
    }
    return absl::OkStatus();
  };
  for (const std::string& name : arrays) REAXIS_RETURN_IF_ERROR(add_holders(name));
  for (const Group& group : kept) {
    if (group.name.empty() || arrays.contains(group.name)) continue;
    REAXIS_RETURN_IF_ERROR(add_holders(group.name));
    groups.insert(group.name);
  }
  for (const std::string& name : arrays) {
    if (groups.contains(name)) return Invalid(Quoted(name), " would be both an array and a group");
  }
  return groups;
}

absl::Status CopyEntry(const StoreFolder::Entry& from, const File& to) {
  constexpr Index kBlockBytes = 1 << 20;
  std::string block;
  for (Index done = 0; done < from.size; done += kBlockBytes) {
    block.resize(std::min(kBlockBytes, from.size - done));
    REAXIS_RETURN_IF_ERROR(from.file.ReadAt(done, AsWritableBytes(block)));
    REAXIS_RETURN_IF_ERROR(to.WriteAt(done, AsBytes(block)));
  }
  return absl::OkStatus();
}

class StoreWriter {
 public:
  StoreWriter(const Contents& contents, int version, OutputTree& tree)
      : contents_(contents), version_(version), tree_(tree) {
    for (const Job& job : contents.jobs) {
      for (const ResultLabels& labels : job.labels) has_names_ |= !labels.axis_names.empty();
    }
  }

  absl::Status AddArrays(const Job& job) {
    REAXIS_ASSIGN_OR_RETURN(std::vector<ZarrArray> arrays,
                            ChooseZarrArrays(contents_, job, version_));
    std::vector<std::string> prefixes;
    for (std::size_t output = 0; output < arrays.size(); ++output) {
      ZarrArray& array = arrays[output];
      const std::string& prefix =
          prefixes.emplace_back(IsLoneArray(contents_) ? "" : job.outputs[output].name + "/");
      const ResultLabels labels = job.labels.empty() ? ResultLabels() : job.labels[output];
      const bool is_named = !labels.axis_names.empty();
      const Attributes attributes =
          WriteZarrLabels(labels, is_named || (has_names_ && array.layout.chunk.empty()), array);
      std::string fields = ZarrArrayFields(array);
      if (is_named && version_ == 3) {
        fields += Cat(R"(,"dimension_names":)", AxisNamesJson(labels.axis_names));
      }
      AddDocuments(prefix, ".zarray", fields, attributes);
    }
    return WriteZarrChunks(job, arrays, prefixes, tree_);
  }

  // A rule may have given the array another name.
  absl::Status PassOn(const Job& job) {
    const ArrayPlace& place = OpaqueOf(job).place;
    REAXIS_RETURN_IF_ERROR(CopyFiles(place, place.prefix, job.member->name + "/"));
    return place.CheckUnchanged();
  }

  // The root comes last, since it may list all the others, which spares xarray a search.
  void AddGroups(const std::set<std::string>& names) {
    std::map<std::string_view, Attributes> attributes;
    for (const Group& group : contents_.origin.groups) attributes[group.name] = group.attributes;
    for (auto name = names.rbegin(); name != names.rend(); ++name) {
      std::string fields =
          version_ == 2 ? R"("zarr_format":2)" : R"("zarr_format":3,"node_type":"group")";
      if (name->empty() && has_names_ && version_ == 3) {
        fields += Cat(R"(,"consolidated_metadata":{"kind":"inline","must_understand":false,)",
                      R"("metadata":)", AllDocuments(), "}");
      }
      AddDocuments(name->empty() ? "" : *name + "/", ".zgroup", fields, attributes[*name]);
    }
    if (has_names_ && version_ == 2 && !names.empty()) {
      std::string all = Cat(R"({"zarr_consolidated_format":1,"metadata":)", AllDocuments(), "}");
      documents_[".zmetadata"] = std::move(all);
    }
  }

  // Until this is called, nothing would take the folder for a store.
  absl::Status WriteDocuments() {
    for (const auto& [path, text] : documents_) {
      REAXIS_RETURN_IF_ERROR(tree_.Add(path, AsBytes(text)));
    }
    return absl::OkStatus();
  }

 private:
  // Copies the files below `prefix` as they are, to below `new_prefix`.
  absl::Status CopyFiles(const ArrayPlace& place, const std::string& prefix,
                         const std::string& new_prefix) {
    REAXIS_ASSIGN_OR_RETURN(const std::vector<std::string> names, place.folder->List(prefix));
    for (const std::string& name : names) {
      const std::string path = prefix + name;
      const std::string new_path = new_prefix + name;
      if (name.ends_with('/') && !place.folder->IsLink(path)) {
        REAXIS_RETURN_IF_ERROR(CopyFiles(place, path, new_path));
        continue;
      }
      const auto from = place.folder->Open(path.substr(0, path.find_last_not_of('/') + 1));
      if (!from.ok()) return WithContext(PrintablePath(path), from.status());
      if (!from->has_value()) continue;
      const bool is_document = prefix == place.prefix && (name == place.metadata_name ||
                                                          (version_ == 2 && name == ".zattrs"));
      if (is_document) {
        std::string& text = documents_[new_path] = std::string((*from)->size, '\0');
        REAXIS_RETURN_IF_ERROR((*from)->file.ReadAt(0, AsWritableBytes(text)));
        continue;
      }
      REAXIS_RETURN_IF_ERROR(tree_.Edit(
          new_path, [&](const File& to, Index /*size*/) { return CopyEntry(**from, to); }));
    }
    return absl::OkStatus();
  }

  // `name` is that of the file in version 2.
  void AddDocuments(const std::string& prefix, std::string_view name, const std::string& fields,
                    const Attributes& attributes) {
    if (version_ == 2) {
      documents_[Cat(prefix, name)] = Cat("{", fields, "}\n");
      documents_[prefix + ".zattrs"] = AttributesJson(attributes) + "\n";
    } else {
      documents_[prefix + "zarr.json"] =
          Cat("{", fields, R"(,"attributes":)", AttributesJson(attributes), "}\n");
    }
  }

  std::string AllDocuments() const {
    const auto field = [&](const auto& document) {
      const std::string& path = document.first;
      return Cat(QuoteJson(version_ == 2 ? path : path.substr(0, path.rfind('/'))), ":",
                 document.second);
    };
    return Cat("{", Joined(documents_, ",", field), "}");
  }

  const Contents& contents_;
  const int version_;
  OutputTree& tree_;
  bool has_names_ = false;
  std::map<std::string, std::string> documents_;  // By their paths.
};

}  // namespace

absl::Status WriteZarr(const Contents& contents, const std::string& path) {
  REAXIS_ASSIGN_OR_RETURN(const int version, VersionToWrite(contents));
  REAXIS_RETURN_IF_ERROR(CheckHoldingGroups(path, version));
  std::set<std::string> arrays;
  for (const Job& job : contents.jobs) {
    REAXIS_RETURN_IF_ERROR(ChooseZarrArrays(contents, job, version).status());
    if (!job.run) arrays.insert(job.member->name);
    for (const OutputSpec& output : job.outputs) arrays.insert(output.name);
  }
  std::set<std::string> groups;
  if (!IsLoneArray(contents)) {
    REAXIS_ASSIGN_OR_RETURN(groups, FindGroups(arrays, contents.origin.groups));
  }
  REAXIS_ASSIGN_OR_RETURN(const auto tree, OutputTree::Create(path, CheckIsZarrStore));
  StoreWriter writer(contents, version, *tree);
  for (const Job& job : contents.jobs) {
    REAXIS_RETURN_IF_ERROR(job.run ? writer.AddArrays(job) : writer.PassOn(job));
  }
  writer.AddGroups(groups);
  REAXIS_RETURN_IF_ERROR(writer.WriteDocuments());
  return tree->Commit();
}

absl::Status RefuseZarrToStream(const Contents& /*contents*/, Output& /*output*/) {
  return Invalid("a Zarr store is a folder, and cannot go to a stream; name one with -o");
}

absl::StatusOr<std::vector<ChunkLayout>> LayOutZarr(const Contents& contents, const Job& job) {
  REAXIS_ASSIGN_OR_RETURN(
      const std::vector<ZarrArray> arrays,
      ChooseZarrArrays(contents, job, contents.options.zarr_format.value_or(3)));
  return LayoutsOf(arrays);
}

}  // namespace reaxis
