#include "core/formats/safetensors/checkpoint.h"

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/io/output.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

namespace fs = std::filesystem;

// From each tensor's name to its shard's.
using WeightMap = std::map<std::string, std::string>;

bool IsPlainFileName(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\\\0", 3)) == name.npos;
}

absl::StatusOr<WeightMap> ParseIndex(Store& index, std::string& text) {
  if (index.size() > kMaxSafetensorsHeader) {
    return Invalid("the index is above the limit of 100 MB");
  }
  WeightMap weights;
  bool in_map = false;
  const auto handle = [&](const JsonEvent& event) {
    if (event.depth == 1) in_map = event.key == "weight_map" && event.kind == JsonEvent::kObject;
    if (!in_map || event.depth != 2) return absl::OkStatus();
    if (event.kind != JsonEvent::kString || !IsPlainFileName(event.text)) {
      return Invalid("the shard ", Quoted(event.text),
                     " is not a plain file name in the index's folder");
    }
    if (weights.size() == kMaxSafetensorsNames) {
      return Invalid("it passes the limit of ", kMaxSafetensorsNames, " tensors");
    }
    if (weights.emplace(event.key, event.text).second) return absl::OkStatus();
    return Invalid("duplicate name ", Quoted(event.key));
  };
  TextStream events(index);
  REAXIS_RETURN_IF_ERROR(ParseJson(events, kMaxSafetensorsString, handle));
  if (weights.empty()) return Invalid("the index's weight_map names no tensors");
  for (TextStream again(index); again.Peek() != TextStream::kEnd;) {
    text += again.Buffered();
    again.Skip(again.Buffered().size());
  }
  REAXIS_RETURN_IF_ERROR(index.Finish());
  return weights;
}

absl::StatusOr<TensorFile> ReadShard(const fs::path& path, SpoolSpace& space) {
  // Opening a pipe would wait for ever. A link is followed: model caches are made of them.
  if (std::error_code unknown; fs::is_other(path, unknown)) {
    return Invalid("shard ", InputName(path.string()), " is not a regular file");
  }
  REAXIS_ASSIGN_OR_RETURN(FileOrPipe input, FileOrPipe::Open(path.string(), space));
  auto shard = ReadSafetensors(input);
  if (shard.ok()) return shard;
  return WithContext(Cat("shard ", Printable(path.filename().string())), shard.status());
}

}  // namespace

bool IsCheckpointIndex(std::string_view head) {
  const std::string text = DecodeHead(head);
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const std::size_t key = text.find("\"weight_map\"");
  // What --json prints may have a tensor of that name, and a header's length may be 123, or '{'.
  return start != text.npos && text[start] == '{' && key != text.npos &&
         text.find("\"dtype\"", key) == text.npos && text.find('\0') == text.npos;
}

absl::StatusOr<std::string> IndexIfFolder(const std::string& path) {
  std::error_code error;
  if (path == "-" || !fs::is_directory(path, error)) return path;
  std::vector<std::string> found;
  for (fs::directory_iterator entry(path, error), end; entry != end; entry.increment(error)) {
    if (entry->path().string().ends_with(".safetensors.index.json")) found.push_back(entry->path());
  }
  if (found.size() == 1) return found[0];
  return Invalid(InputName(path), " is a folder with ", found.empty() ? "no" : "more than one",
                 " *.safetensors.index.json; name a file");
}

absl::StatusOr<TensorFile> ReadCheckpoint(FileOrPipe& input) {
  TensorFile file;
  REAXIS_ASSIGN_OR_RETURN(const auto index, input.Whole());
  REAXIS_ASSIGN_OR_RETURN(const WeightMap weights, ParseIndex(*index, file.index_text));
  if (input.path().empty()) return Invalid("an index must be named as a file, beside its shards");
  const fs::path path = fs::path(".") / input.path();
  file.index_name = path.filename();

  std::set<std::string> shard_names;
  for (const auto& [tensor, shard] : weights) shard_names.insert(shard);
  WeightMap found;
  for (const std::string& name : shard_names) {
    REAXIS_ASSIGN_OR_RETURN(TensorFile shard, ReadShard(path.parent_path() / name, input.space()));
    for (Member& member : shard.members) {
      if (const auto [other, fresh] = found.emplace(member.name, name); !fresh) {
        return Invalid("duplicate name ", Quoted(member.name), ", in shards ",
                       Printable(other->second), " and ", Printable(name));
      }
      member.stored.shard = file.shards.size();
      file.members.push_back(std::move(member));
    }
    file.shards.push_back({name, std::move(shard.shards[0].metadata)});
  }
  for (const auto& [tensor, shard] : weights) {
    if (const auto place = found.find(tensor); place == found.end() || place->second != shard) {
      return Invalid("the index puts ", Quoted(tensor), " in ", Printable(shard),
                     ", which does not hold it");
    }
  }
  return file;
}

absl::Status WriteCheckpoint(const Contents& contents, OutputFolder& folder) {
  const TensorFile& origin = contents.origin;
  auto index = nlohmann::json::parse(origin.index_text, nullptr, /*allow_exceptions=*/false);
  if (!index.is_object()) return Invalid("the index is not strict JSON, and cannot be rewritten");

  std::vector<std::vector<const Job*>> jobs_of_shard(origin.shards.size());
  WeightMap weights;
  Index total_size = 0;
  for (const Job& job : contents.jobs) {
    const StoredMember& stored = job.member->stored;
    const std::string& shard = origin.shards[stored.shard].file_name;
    jobs_of_shard[stored.shard].push_back(&job);
    if (!job.run) {
      weights[job.member->name] = shard;
      total_size = SaturatingAdd(total_size, stored.bytes->size());
    }
    for (const OutputSpec& output : job.outputs) {
      weights[output.name] = shard;
      total_size = SaturatingAdd(total_size, DataBytes(output.spec));
    }
  }
  index["weight_map"] = weights;
  if (auto& metadata = index["metadata"]; metadata.is_object() || metadata.is_null()) {
    metadata["total_size"] = total_size;
  }

  for (std::size_t i = 0; i < origin.shards.size(); ++i) {
    REAXIS_ASSIGN_OR_RETURN(Output* const output, folder.Add(origin.shards[i].file_name));
    REAXIS_RETURN_IF_ERROR(WriteShard(jobs_of_shard[i], origin.shards[i].metadata, *output));
  }
  REAXIS_ASSIGN_OR_RETURN(Output* const output, folder.Add(origin.index_name));
  return output->Append(index.dump(2) + "\n");
}

}  // namespace reaxis
