#include "client/cli/destination.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "client/cli/show/preview.h"
#include "client/cli/terminal.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/checkpoint.h"
#include "core/formats/zarr/zarr.h"
#include "core/io/output.h"

namespace reaxis::cli {
namespace {

bool IsShardOf(const InputFile& file, const std::string& path) {
  if (!file.contents.checkpoint) return false;
  const std::filesystem::path folder = file.contents.checkpoint->folder;
  return std::ranges::any_of(file.contents.shards, [&](const Shard& shard) {
    return IsSameFile(folder / shard.file_name, path);
  });
}

bool LiesWithin(const std::string& path, const std::string& folder) {
  std::error_code unknown;
  const std::string outer = std::filesystem::canonical(folder, unknown) / "";
  return !unknown && std::filesystem::canonical(path, unknown).string().starts_with(outer);
}

bool HasZarrOptions(const WriteOptions& options) {
  return options.zarr_format || !options.shards.empty();
}

absl::Status CheckFits(const Contents& contents, const Format& format) {
  std::vector<const std::string*> names;
  for (const Job& job : contents.jobs) {
    if (!job.run) names.push_back(&job.member->name);
    for (const OutputSpec& output : job.outputs) names.push_back(&output.name);
  }
  const auto text = [](const std::string* name) -> std::string_view { return *name; };
  std::ranges::sort(names, {}, text);
  if (const auto twin = std::ranges::adjacent_find(names, {}, text); twin != names.end()) {
    return Invalid("two tensors would be named ", Quoted(**twin),
                   **twin == "result" ? "; pass --name" : "");
  }
  for (const std::string* name : names) {
    if (!format.named || std::ssize(*name) <= kLongestJsonString) continue;
    return Invalid("the name ", Quoted(*name), " is longer than ", FormatBytes(kLongestJsonString));
  }
  if (format.named || names.size() == 1) return absl::OkStatus();
  return Invalid(format.name, " holds one tensor, and there are ", names.size(),
                 "; write npz or safetensors",
                 contents.jobs.size() > 1 ? ", or pick one with --tensor" : "");
}

}  // namespace

Access Destination::access() const {
  if (format == nullptr || format->name == "npz") return Access::kRandom;
  if (format->name == "png" || format->name == "tiff") return Access::kSequential;
  return format->binary && !Output::IsStream(path) ? Access::kRandom : Access::kSequential;
}

bool Destination::streams_to_terminal() const {
  return format != nullptr && path == "-" && ::isatty(STDOUT_FILENO) != 0;
}

absl::StatusOr<Destination> ChooseDestination(const Request& request, const TensorFile& origin) {
  const std::string path = request.output.empty() ? "-" : request.output;
  const Format* by_extension = FormatOfExtension(path);
  const Format* format = request.to != nullptr ? request.to : by_extension;
  if (request.json) {
    if (format != nullptr && format->name != "json") {
      return Invalid("--json contradicts the output's format, ", format->name);
    }
    format = *FindFormat("json");
  }
  if (request.output.empty()) {
    const bool explains_rechunk = request.command == Command::kExplain && format == nullptr &&
                                  origin.format->lay_out != nullptr &&
                                  (HasChunkOptions(request.write) || HasZarrOptions(request.write));
    return explains_rechunk ? Destination{"", origin.format} : Destination{path, format};
  }
  if (Output::IsStream(path)) {
    return Destination{path, format != nullptr ? format : *FindFormat("npy")};
  }
  if (origin.checkpoint) {
    if (path.ends_with(".index.json")) {
      return Invalid("a checkpoint is written to a new folder; name that, not its index");
    }
    if (by_extension == nullptr && (format == nullptr || format == origin.format)) {
      return Destination{path, origin.format, /*folder=*/true};
    }
  }
  if (format == nullptr && IsZarrFolder(path)) format = *FindFormat("zarr");
  if (format != nullptr) return Destination{path, format};
  std::string extensions;
  for (const Format& each : AllFormats()) {
    if (each.name != "jpeg") extensions += Cat(each.extensions[0], ", ");
  }
  return Invalid("the name ", InputName(path), " tells no format; end it in ", extensions,
                 "or pass --to");
}

absl::Status CheckNothingIsLost(const Request& request, const Inputs& inputs, bool carries) {
  const std::string& output = request.output;
  const bool may_lose =
      !request.drop_others && !(carries && IsSameFile(inputs.files[0].path, output));
  for (const auto* files : {&inputs.files, &inputs.named_files}) {
    for (const InputFile& file : *files) {
      if (IsShardOf(file, output)) {
        return Invalid(InputName(output), " is a shard of an input; name a new folder or file");
      }
      if (!request.drop_others && LiesWithin(file.path, output) && IsZarrFolder(output)) {
        return Invalid("writing to ", InputName(output), " would lose ", InputName(file.path),
                       " and all else in it; name another output, or pass --drop-others");
      }
      if (!request.drop_others && !file.contents.is_whole && IsSameFile(file.path, output)) {
        return Invalid("writing to ", InputName(output), " would lose the parts of it that reaxis ",
                       "does not read, such as links; name another output, or pass --drop-others");
      }
      if (!may_lose || !IsSameFile(file.path, output)) continue;
      const bool has_fields = !file.contents.other_fields.empty();
      if (has_fields || !inputs.Unpicked(file).empty()) {
        return Invalid("writing to ", InputName(output), " would lose its other ",
                       has_fields ? "fields" : "tensors",
                       "; name another output, or pass --drop-others");
      }
    }
  }
  return absl::OkStatus();
}

absl::Status CheckWriteOptions(const Contents& contents, const Destination& destination) {
  const WriteOptions& options = contents.options;
  const Format* format = destination.format;
  if ((format == nullptr || format->name != "zarr") && HasZarrOptions(options)) {
    return Invalid("--shards and --zarr-format are for Zarr; name the output as in -o out.zarr");
  }
  if ((format == nullptr || format->lay_out == nullptr) && HasChunkOptions(options)) {
    return Invalid("--chunks and --compressor are for Zarr and HDF5; name the output as in ",
                   "-o out.zarr");
  }
  for (const Shape* given : {&options.chunks, &options.shards}) {
    const Shape* nearest = nullptr;
    for (const Job& job : contents.jobs) {
      if (job.role == Job::kGoesAlong) continue;
      for (const OutputSpec& output : job.outputs) {
        const Shape& shape = output.spec.shape;
        if (nearest == nullptr || shape.size() == given->size()) nearest = &shape;
      }
    }
    if (given->empty() || nearest == nullptr || nearest->size() == given->size()) continue;
    return Invalid(given == &options.chunks ? "--chunks " : "--shards ", *given,
                   " needs an extent for each axis of a result, such as ", *nearest);
  }
  return absl::OkStatus();
}

absl::Status Write(const Contents& contents, const Destination& destination, bool quiet) {
  REAXIS_RETURN_IF_ERROR(CheckWriteOptions(contents, destination));
  if (destination.format == nullptr) return PrintPreviews(contents.jobs);
  const Format& format = *destination.format;
  REAXIS_RETURN_IF_ERROR(CheckFits(contents, format));
  if (destination.folder) {
    REAXIS_ASSIGN_OR_RETURN(OutputFolder folder, OutputFolder::Create(destination.path));
    REAXIS_ASSIGN_OR_RETURN(const std::string note, WriteCheckpoint(contents, folder));
    if (!note.empty() && !quiet) Say(Cat(InputName(destination.path), ": ", note));
    return folder.Commit();
  }
  if (format.name == "zarr" && !Output::IsStream(destination.path)) {
    return WriteZarr(contents, destination.path);
  }
  REAXIS_ASSIGN_OR_RETURN(const auto output, Output::Create(destination.path));
  if (format.binary && output->is_terminal()) {
    return Invalid(format.name,
                   " is binary, and is not written to a terminal; redirect it, name a ",
                   "file with -o, or pass --json");
  }
  REAXIS_RETURN_IF_ERROR(format.write(contents, *output));
  return output->Commit();
}

}  // namespace reaxis::cli
