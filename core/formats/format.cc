#include "core/formats/format.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/csv/csv.h"
#include "core/formats/hdf5/hdf5.h"
#include "core/formats/images/images.h"
#include "core/formats/json/json.h"
#include "core/formats/npy/npy.h"
#include "core/formats/npz/npz.h"
#include "core/formats/raw/raw.h"
#include "core/formats/safetensors/checkpoint.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/signatures.h"
#include "core/formats/text/text_stream.h"
#include "core/formats/tiff/tiff.h"
#include "core/formats/zarr/zarr.h"

namespace reaxis {
namespace {

bool HasIndexName(std::string_view path) { return path.ends_with(".safetensors.index.json"); }

absl::StatusOr<TensorFile> ReadSafetensorsOrIndex(FileOrPipe& input, const ReadOptions& /*options*/,
                                                  HeaderBudget& budget) {
  return IsCheckpointIndex(input.head()) || HasIndexName(input.path())
             ? ReadCheckpoint(input, budget)
             : ReadSafetensors(input, budget);
}

template <char kDelimiter>
absl::Status WriteDelimited(const Contents& contents, Output& output) {
  return WriteCsv(contents, kDelimiter, output);
}

const Format* FormatOfSignature(std::string_view head) {
  for (const Format& format : AllFormats()) {
    if (format.binary && format.recognises != nullptr && format.recognises(head)) return &format;
  }
  return nullptr;
}

// Goes by the content, and by the name where the content leaves a doubt.
absl::StatusOr<const Format*> RecogniseFormat(std::string_view path, std::string_view head,
                                              const ReadOptions& options) {
  // These come first, because the length of a safetensors header may be any bytes.
  if (const Format* format = FormatOfSignature(head)) return format;
  if (IsCheckpointIndex(head) || HasIndexName(path)) return FindFormat("safetensors");
  const bool skips_rows = options.table.skip_rows.value_or(0) > 0 && IsText(head);
  if (const std::string_view kind = OtherImageKind(head); !kind.empty() && !IsText(head)) {
    return Invalid("it is ", kind, "; convert it to JPEG or PNG");
  }
  for (const std::string_view kind : {ForeignKind(head), ForeignTextKind(head)}) {
    if (!kind.empty() && !skips_rows) return Invalid("it is ", kind);
  }
  if (options.big_endian_dtype && !options.content_first) return FindFormat("raw");

  const Format* named = FormatOfExtension(path);
  const bool named_as_text = named != nullptr && !named->binary;
  const bool named_as_json = named_as_text && named->name.starts_with("json");
  if (head.empty() && named_as_text) {
    // A failed export leaves an empty file more often than a table of no rows does.
    return Invalid("it is empty",
                   named->named ? "" : Cat("; --from ", named->name, " reads that as no rows"));
  }
  // JSON behind a comment is no table, and its own reader can say what is wrong with it.
  if (named_as_json && IsText(head) && head.find_first_of("[{") != head.npos) return named;
  if (named_as_json && named->name == "jsonl" && IsText(head)) return named;
  if (IsText(head)) return FindFormat(IsJson(head) && !skips_rows ? "json" : "csv");
  if (head.empty() && !options.dtype) return Invalid("it is empty");
  if (named_as_text) {
    return Invalid("its name says ", named->name, ", but it is not text with numbers in UTF-8, in ",
                   "an 8-bit encoding, or in UTF-16 with a byte-order mark");
  }
  if (options.dtype) return FindFormat("raw");
  // The reader that the name suggests can say what is wrong.
  if (named != nullptr) return named;
  return Invalid("it is of no format that reaxis knows; if it is bare numbers with no header, ",
                 "pass --dtype and --shape");
}

absl::StatusOr<const Format*> ChooseFormat(std::string_view path, std::string_view head,
                                           const ReadOptions& options) {
  if (options.content_first) return RecogniseFormat(path, head, options);
  const bool raw_layout = options.shape || options.big_endian || options.offset;
  if (options.format == nullptr) {
    return raw_layout ? FindFormat("raw") : RecogniseFormat(path, head, options);
  }
  if (options.format->name == "raw" || !raw_layout) return options.format;
  return Invalid("--shape, --byte-order and --offset describe raw data, not ",
                 options.format->name);
}

// Raw bytes can happen to be printable, and are then read as a table. Text that has several lines
// and is not named as raw data is no such accident.
bool MayBeRaw(std::string_view path, std::string_view head, const ReadOptions& options) {
  if (!options.dtype || options.format != nullptr) return false;
  const Format* named = FormatOfExtension(path);
  return named != nullptr ? named->binary : head.find_first_of("\r\n") == head.npos;
}

absl::StatusOr<TensorFile> ReadContent(std::string_view path, FileOrPipe& input,
                                       const ReadOptions& options, HeaderBudget& budget) {
  const std::string_view head = input.head();
  REAXIS_ASSIGN_OR_RETURN(const Format* format, ChooseFormat(path, head, options));
  absl::StatusOr<TensorFile> file = format->read(input, options, budget);
  const bool is_raw = format->read == ReadRaw;
  const bool may_be_raw = format->read == ReadCsv && !head.empty() && MayBeRaw(path, head, options);
  constexpr std::string_view kRawHint = "took it for text (--from raw reads its bytes)";
  if (absl::IsInvalidArgument(file.status())) {
    // A download that failed often leaves a page of text under the name of an image.
    if (const Format* named = FormatOfExtension(path);
        named != nullptr && named->read == ReadImage && !format->binary &&
        options.format == nullptr) {
      return Invalid("its name says ", named->name, ", but it is text that starts with ",
                     Quoted(head.substr(0, 24)));
    }
    if (may_be_raw) return Invalid(file.status().message(), "; ", kRawHint);
    if (is_raw && options.content_first) {
      return Invalid(file.status().message(),
                     "; those apply to every raw file, so convert this one to npy first");
    }
  }
  if (!file.ok()) return file;
  file->format = format;
  if (may_be_raw && FormatOfExtension(path) != nullptr) AddToNote(file->note, kRawHint);
  if (is_raw && options.format == nullptr && !options.offset) {
    if (!ForeignKind(head).empty() || !ForeignTextKind(head).empty() ||
        !OtherImageKind(head).empty() || FormatOfSignature(head) != nullptr) {
      file->note = Cat("read its ", IsNpy(head) ? "npy " : "",
                       "header as data, for --shape and --byte-order mean raw bytes");
    }
  }
  return file;
}

}  // namespace

std::span<const Format> AllFormats() {
  // The columns are name, extensions, binary, named, container, recognises, read, write and
  // lay_out.
  static const auto* const formats = new std::vector<Format>{
      {"npy", {".npy"}, true, false, false, IsNpy, ReadNpy, WriteNpy},
      {"npz", {".npz"}, true, true, true, IsZip, ReadNpz, WriteNpz},
      {"safetensors",
       {".safetensors"},
       true,
       true,
       true,
       IsSafetensors,
       ReadSafetensorsOrIndex,
       WriteSafetensors},
      {"zarr",
       {".zarr", ".zarr/"},
       true,
       true,
       true,
       nullptr,
       RefuseZarrInFile,
       RefuseZarrToStream,
       LayOutZarr},
      {"hdf5",
       {".h5", ".hdf5", ".nc", ".nc4"},
       true,
       true,
       true,
       IsHdf5,
       ReadHdf5,
       WriteHdf5,
       LayOutHdf5},
      {"raw", {".raw", ".bin", ".dat"}, true, false, false, nullptr, ReadRaw, WriteRaw},
      {"jpeg", {".jpg", ".jpeg"}, true, false, false, IsJpeg, ReadImage, RefuseJpeg},
      {"png", {".png"}, true, false, false, IsPng, ReadImage, WritePng},
      {"tiff", {".tif", ".tiff", ".btf"}, true, false, false, IsTiff, ReadTiff, WriteTiff},
      {"json", {".json"}, false, true, false, IsJson, ReadJson, WriteJson},
      {"jsonl", {".jsonl", ".ndjson"}, false, false, false, nullptr, ReadJsonLines, WriteJsonLines},
      {"csv", {".csv"}, false, false, false, IsText, ReadCsv, WriteDelimited<','>},
      {"tsv", {".tsv"}, false, false, false, nullptr, ReadCsv, WriteDelimited<'\t'>},
      {"txt", {".txt"}, false, false, false, nullptr, ReadCsv, WriteDelimited<' '>},
  };
  return *formats;
}

absl::StatusOr<const Format*> FindFormat(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(name));
  for (const Format& format : AllFormats()) {
    if (format.name == lower) return &format;
  }
  return Invalid("unknown format ", Quoted(name), "; the formats are ",
                 Joined(AllFormats(), ", ", &Format::name));
}

const Format* FormatOfExtension(std::string_view path) {
  const std::string lower = absl::AsciiStrToLower(ToAbsl(path));
  for (const Format& format : AllFormats()) {
    if (std::ranges::any_of(format.extensions, [&](auto end) { return lower.ends_with(end); })) {
      return &format;
    }
  }
  return nullptr;
}

absl::StatusOr<TensorFile> ReadTensorFile(const std::string& path, const ReadOptions& options,
                                          SpoolSpace& space, HeaderBudget& budget) {
  std::error_code unknown;
  const bool is_folder = path != "-" && std::filesystem::is_directory(path, unknown);
  const Format* zarr = *FindFormat("zarr");
  if (is_folder &&
      (IsZarrFolder(path) || options.format == zarr || FormatOfExtension(path) == zarr)) {
    absl::StatusOr<TensorFile> store = ReadZarr(path, budget);
    if (!store.ok()) return WithContext(InputName(path), store.status());
    store->format = zarr;
    return store;
  }
  if (options.format == nullptr && IsZarrMetadata(path)) {
    return Invalid(InputName(path),
                   " is the metadata of a Zarr store; name the folder that has it");
  }
  REAXIS_ASSIGN_OR_RETURN(const std::string file_path, is_folder ? IndexOrLoneShard(path) : path);
  REAXIS_ASSIGN_OR_RETURN(FileOrPipe input, FileOrPipe::Open(file_path, space));
  absl::StatusOr<TensorFile> file = ReadContent(file_path, input, options, budget);
  if (!file.ok()) return WithContext(InputName(file_path), file.status());
  if (is_folder && !file->checkpoint && !file->shards.empty()) {
    file->checkpoint = {.folder = path};
    file->shards[0].file_name = std::filesystem::path(file_path).filename();
  }
  return file;
}

TensorFile LoneTensor(Input tensor, std::string note) {
  TensorFile file = {.note = std::move(note)};
  file.members.push_back({.tensor = std::move(tensor)});
  return file;
}

std::vector<const Member*> SortedByName(std::span<const Member> members) {
  std::vector<const Member*> sorted;
  sorted.reserve(members.size());
  for (const Member& member : members) sorted.push_back(&member);
  std::ranges::sort(sorted, {}, &Member::name);
  return sorted;
}

absl::Status CheckNamesDiffer(std::span<const Member> members) {
  const std::vector<const Member*> sorted = SortedByName(members);
  const auto twin = std::ranges::adjacent_find(sorted, {}, &Member::name);
  if (twin == sorted.end()) return absl::OkStatus();
  return Invalid("duplicate name ", Quoted((*twin)->name));
}

void AddToNote(std::string& note, std::string_view more) {
  if (!more.empty()) note += Cat(note.empty() ? "" : "; ", more);
}

std::string Counted(Index count, std::string_view thing) {
  return Cat(count, " ", thing, count == 1 ? "" : "s");
}

}  // namespace reaxis
