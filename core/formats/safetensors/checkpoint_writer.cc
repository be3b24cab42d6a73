#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/checkpoint.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/io/output.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

namespace fs = std::filesystem;

// The largest tokenizers take about half of this.
constexpr std::uintmax_t kLargestCopiedFile = std::uintmax_t{64} << 20;
// Each holds a descriptor until the folder is committed.
constexpr std::size_t kMostCopiedFiles = 256;

absl::Status WriteIndex(const Contents& contents, Output& output) {
  const TensorFile& origin = contents.origin;
  std::vector<std::pair<std::string_view, const Shard*>> weights;
  Index total_size = 0;
  Index total_parameters = 0;
  for (const Job& job : contents.jobs) {
    const StoredMember& stored = job.member->stored;
    const auto add = [&](std::string_view name, const Shape& shape, Index bytes) {
      weights.emplace_back(name, &origin.shards[stored.shard]);
      total_size = SaturatingAdd(total_size, bytes);
      Index elements = 1;
      for (const Index extent : shape) elements = SaturatingMultiply(elements, extent);
      total_parameters = SaturatingAdd(total_parameters, elements);
    };
    if (!job.run) add(job.member->name, stored.shape, stored.bytes->size());
    for (const auto& [name, spec] : job.outputs) add(name, spec.shape, DataBytes(spec));
  }
  std::ranges::sort(weights);

  TextWriter text(&output);
  const Metadata& fields = origin.checkpoint->index_fields;
  text.Add("{\n");
  if (std::ranges::count(fields, "metadata", &Metadata::value_type::first) == 0) {
    text.Add("  \"metadata\": {\n");
    for (const auto& [key, value] : origin.checkpoint->index_metadata) {
      if (key == "total_size") continue;
      text.Add(Cat("    ", QuoteJson(key), ": ",
                   key == "total_parameters" ? Cat(total_parameters) : value, ",\n"));
    }
    text.Add(Cat("    \"total_size\": ", total_size, "\n  },\n"));
  }
  for (const auto& [key, value] : fields) text.Add(Cat("  ", QuoteJson(key), ": ", value, ",\n"));
  text.Add("  \"weight_map\": {");
  std::string_view comma;
  for (const auto& [name, shard] : weights) {
    text.Add(Cat(std::exchange(comma, ","), "\n    ", QuoteJson(name), ": ",
                 QuoteJson(shard->file_name)));
  }
  text.Add("\n  }\n}\n");
  return text.Finish();
}

// A copy of other weights, or of their index, would no longer agree with the new shards.
bool HoldsWeights(std::string_view name) {
  constexpr std::array kEndings = {".safetensors", ".index.json", ".pt",   ".pth",  ".ckpt",
                                   ".h5",          ".msgpack",    ".gguf", ".onnx", ".ot"};
  return std::ranges::any_of(kEndings, [&](const char* end) { return name.ends_with(end); }) ||
         (name.ends_with(".bin") && name.find("model") != name.npos);
}

// Returns a note on what it left out.
absl::StatusOr<std::string> CopyOtherFiles(const Contents& contents, OutputFolder& folder) {
  const Checkpoint& checkpoint = *contents.origin.checkpoint;
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(checkpoint.folder, error), end; entry != end;
       entry.increment(error)) {
    names.insert(entry->path().filename());
  }
  if (error) return SystemError(Cat("cannot list ", InputName(checkpoint.folder)), error.value());
  names.erase(checkpoint.index_name);
  for (const Shard& shard : contents.origin.shards) names.erase(shard.file_name);

  std::size_t copied = 0;
  std::vector<std::string> left_out;
  for (const std::string& name : names) {
    const fs::path path = fs::path(checkpoint.folder) / name;
    // This fails for anything but a regular file or a link to one, and then gives the largest size.
    if (fs::file_size(path, error) > kLargestCopiedFile || HoldsWeights(name) ||
        copied == kMostCopiedFiles) {
      if (!name.starts_with('.')) left_out.push_back(Printable(name));
      continue;
    }
    REAXIS_ASSIGN_OR_RETURN(FileOrPipe input, FileOrPipe::Open(path, contents.space));
    REAXIS_ASSIGN_OR_RETURN(const auto bytes, input.Whole());
    REAXIS_ASSIGN_OR_RETURN(Output* const output, folder.Add(name));
    REAXIS_RETURN_IF_ERROR(CopyStore(*bytes, *output, 0, {}));
    ++copied;
  }
  if (left_out.empty()) return "";
  const std::size_t shown = std::min<std::size_t>(left_out.size(), 5);
  return Cat("did not copy ", Joined(std::span(left_out).first(shown), ", "),
             left_out.size() > shown ? Cat(" and ", left_out.size() - shown, " more") : "",
             "; only small files that hold no weights are copied");
}

}  // namespace

absl::StatusOr<std::string> WriteCheckpoint(const Contents& contents, OutputFolder& folder) {
  const TensorFile& origin = contents.origin;
  // These are quick, so a failure among them comes before the long work.
  REAXIS_ASSIGN_OR_RETURN(std::string note, CopyOtherFiles(contents, folder));
  if (const std::string& name = origin.checkpoint->index_name; !name.empty()) {
    REAXIS_ASSIGN_OR_RETURN(Output* const output, folder.Add(name));
    REAXIS_RETURN_IF_ERROR(WriteIndex(contents, *output));
  }

  std::vector<std::vector<const Job*>> jobs_of_shard(origin.shards.size());
  for (const Job& job : contents.jobs) jobs_of_shard[job.member->stored.shard].push_back(&job);
  for (std::size_t i = 0; i < origin.shards.size(); ++i) {
    if (jobs_of_shard[i].empty() && origin.shards.size() > 1) continue;
    REAXIS_ASSIGN_OR_RETURN(Output* const output, folder.Add(origin.shards[i].file_name));
    REAXIS_RETURN_IF_ERROR(WriteShard(jobs_of_shard[i], {&origin.shards[i], 1}, *output));
  }
  return note;
}

}  // namespace reaxis
