#include "core/formats/format.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/csv/csv.h"
#include "core/formats/json/json.h"
#include "core/formats/npy/npy.h"
#include "core/formats/npz/npz.h"
#include "core/formats/raw/raw.h"
#include "core/formats/safetensors/checkpoint.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/text/text_stream.h"

namespace reaxis {
namespace {

bool IsSafetensorsOrIndex(std::string_view head) {
  return IsSafetensors(head) || IsCheckpointIndex(head);
}

absl::StatusOr<TensorFile> ReadSafetensorsOrIndex(FileOrPipe& input,
                                                  const ReadOptions& /*options*/) {
  return IsCheckpointIndex(input.head()) ? ReadCheckpoint(input) : ReadSafetensors(input);
}

template <char kDelimiter>
absl::Status WriteDelimited(const Contents& contents, Output& output) {
  return WriteCsv(contents, kDelimiter, output);
}

// What a file is, when it is a common one that cannot be read.
std::string_view ForeignKind(std::string_view head) {
  constexpr std::pair<std::string_view, std::string_view> kSignatures[] = {
      {"\x1f\x8b\x08", "compressed with gzip; pipe it in through zcat, with - as the input"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it in through zstdcat, with - as the input"},
      {"\x89HDF\r\n", "an HDF5 file, which the Python client can stream through h5py"},
      {"MATLAB 5.0 MAT", "a MATLAB file; save the array as npy or CSV"},
      {"MATLAB 7.3 MAT", "a MATLAB file; save the array as npy or CSV"},
      {"\xd0\xcf\x11\xe0", "a spreadsheet or another office file; save it as CSV"},
      {"\x80\x02", "a pickle, and pickles are never loaded; save it as npy or safetensors"},
      {"\x80\x03", "a pickle, and pickles are never loaded; save it as npy or safetensors"},
      {"\x80\x04\x95", "a pickle, and pickles are never loaded; save it as npy or safetensors"},
      {"\x80\x05\x95", "a pickle, and pickles are never loaded; save it as npy or safetensors"},
      {"version https://git-lfs", "a Git LFS pointer; fetch the file with 'git lfs pull'"},
  };
  for (const auto& [signature, kind] : kSignatures) {
    if (head.starts_with(signature)) return kind;
  }
  return "";
}

absl::StatusOr<const Format*> ChooseFormat(std::string_view path, std::string_view head,
                                           const ReadOptions& options) {
  const bool raw_layout = options.shape || options.big_endian || options.offset;
  if (!options.content_first) {
    if (options.format != nullptr && options.format->name != "raw" && raw_layout) {
      return Invalid("--shape, --byte-order and --offset describe raw data, not ",
                     options.format->name);
    }
    if (options.format != nullptr) return options.format;
    if (raw_layout) return FindFormat("raw");
  }
  // Raw data may start with any bytes, and so may the length of a safetensors header.
  const std::string_view foreign = options.dtype || IsSafetensors(head) ? "" : ForeignKind(head);
  if (!foreign.empty()) return Invalid("it is ", foreign);
  const Format* named = FormatOfExtension(path);
  // JSON behind a comment is no table, and its own reader can say what is wrong with it.
  if (named != nullptr && named->name == "json" && !IsCheckpointIndex(head) && IsText(head) &&
      head.find('[') != head.npos) {
    return named;
  }
  for (const Format& format : AllFormats()) {
    if (format.recognises != nullptr && format.recognises(head)) return &format;
  }
  if (options.dtype) return FindFormat("raw");
  if (head.empty()) return Invalid("it is empty");
  // The reader that the name suggests can say what is wrong.
  if (named != nullptr && named->binary) return named;
  return Invalid("it is not npy, npz, safetensors or text; for raw data, pass --dtype and --shape");
}

}  // namespace

std::span<const Format> AllFormats() {
  // Content is tried against the rows in this order.
  // name, extensions, binary, named, container, recognises, read, write
  static const auto* const formats = new std::vector<Format>{
      {"npy", {".npy"}, true, false, false, IsNpy, ReadNpy, WriteNpy},
      {"npz", {".npz"}, true, true, true, IsZip, ReadNpz, WriteNpz},
      {"safetensors",
       {".safetensors"},
       true,
       true,
       true,
       IsSafetensorsOrIndex,
       ReadSafetensorsOrIndex,
       WriteSafetensors},
      {"raw", {".raw", ".bin", ".dat"}, true, false, false, nullptr, ReadRaw, WriteRaw},
      {"json", {".json"}, false, true, false, IsJson, ReadJson, WriteJson},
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
                                          SpoolSpace& space) {
  REAXIS_ASSIGN_OR_RETURN(const std::string file_path, IndexIfFolder(path));
  REAXIS_ASSIGN_OR_RETURN(FileOrPipe input, FileOrPipe::Open(file_path, space));
  const auto format = ChooseFormat(file_path, input.head(), options);
  auto file = format.ok() ? (*format)->read(input, options) : format.status();
  // Raw bytes can happen to be printable.
  const Format* named = FormatOfExtension(file_path);
  const bool may_be_raw = format.ok() && !(*format)->binary && options.dtype &&
                          options.format == nullptr && (named == nullptr || named->binary);
  constexpr std::string_view kRawHint = "took it for text (--from raw reads its bytes)";
  if (may_be_raw && absl::IsInvalidArgument(file.status())) {
    file = Invalid(file.status().message(), "; ", kRawHint);
  }
  const bool is_raw = format.ok() && (*format)->read == ReadRaw;
  if (is_raw && options.content_first && absl::IsInvalidArgument(file.status())) {
    file = Invalid(file.status().message(),
                   "; those apply to every raw file, so convert this one to npy first");
  }
  if (!file.ok()) return WithContext(InputName(file_path), file.status());
  if (is_raw && options.format == nullptr && !options.offset && IsNpy(input.head())) {
    file->note = "read its npy header as data, for --shape and --byte-order mean raw bytes";
  }
  if (may_be_raw && named != nullptr) file->note += Cat(file->note.empty() ? "" : "; ", kRawHint);
  file->format = *format;
  return file;
}

TensorFile LoneTensor(Input tensor, std::string note) {
  TensorFile file = {.note = std::move(note)};
  file.members.push_back({.tensor = std::move(tensor)});
  return file;
}

}  // namespace reaxis
