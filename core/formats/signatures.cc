#include "core/formats/signatures.h"

#include <span>

#include "core/formats/text/text_stream.h"

namespace reaxis {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view kind;
  std::string_view magic;
  std::size_t offset = 0;
  // Raw data could start with a short `magic` by chance, so one of these bytes must follow it.
  std::string_view next;
};

constexpr auto kPickle = "a pickle, and pickles are never loaded; save it as npy or safetensors";
constexpr auto kPickleOpcodes = "c}](X\x8a"sv;
constexpr auto kJpeg2000 = "a JPEG 2000 image; save its pixels as npy";
constexpr auto kNifti = "a NIfTI image, which the Python client can stream through nibabel";
constexpr auto kWav = "a WAV sound file; save its samples as npy";
constexpr auto kArrow = "an Arrow or Feather table; save it as npy or CSV";
constexpr auto kRData = "an R data file; save it as CSV";

// Where two could match, the more specific comes first.
constexpr Signature kOfBinary[] = {
    {"compressed with gzip; pipe it in through zcat, with - as the input", "\x1f\x8b\x08"},
    {"compressed with zstd; pipe it in through zstdcat, with - as the input", "\x28\xb5\x2f\xfd"},
    {"compressed with bzip2; pipe it in through bzcat, with - as the input", "BZh", 0, "123456789"},
    {"compressed with xz; pipe it in through xzcat, with - as the input", "\xfd\x37zXZ"},
    {"compressed with LZMA; pipe it in through lzcat, with - as the input",
     "]\0\0\x80\0\xff\xff"sv},
    {"compressed with LZ4; pipe it in through lz4cat, with - as the input", "\x04\x22\x4d\x18"},
    {"compressed with lzip; unpack it first", "LZIP\x01"},
    {"compressed with lzop; unpack it first", "\x89LZO"},
    {"compressed with Snappy; unpack it first", "sNaPpY", 4},
    {"compressed with compress; pipe it in through zcat, with - as the input", "\x1f\x9d\x90"},
    {"a 7z archive; unpack it first", "7z\xbc\xaf\x27\x1c"},
    {"a RAR archive; unpack it first", "Rar!\x1a\x07"},
    {"a tar archive; unpack it first", "ustar", 257},
    {"an ar archive; unpack it first", "!<arch>\n"},
    {"a cabinet archive; unpack it first", "MSCF\0\0\0\0"sv},
    {"a part of a zip archive; join and unpack it first", "PK\x07\x08"},

    {"a MATLAB file older than version 7.3; save it again with -v7.3", "MATLAB 5.0 MAT"},
    {"an HDF4 file; save the array as npy", "\x0e\x03\x13\x01"},
    {"a classic netCDF file; convert it to netCDF-4, as with 'nccopy -k nc4 in.nc out.nc'", "CDF",
     0, "\1\2\5"},
    {"a NASA CDF file; save the array as npy", "\xcd\xf3\0\1"sv},
    {"a GRIB file; save the array as npy", "GRIB"},
    {"a BUFR file; save the array as npy", "BUFR"},
    {"a Parquet table; save it as npy or CSV", "PAR1"},
    {kArrow, "ARROW1"},
    {kArrow, "FEA1"},
    {"an Avro file; save it as npy or CSV", "Obj\x01"},
    {"an ORC table; save it as npy or CSV", "ORC", 0, "\0\n\x11"sv},
    {"an SQLite database; save the table as CSV", "SQLite format 3"},
    {"a ROOT file; save the array as npy", "root\0"sv},
    {"a TDMS file; save the channels as npy or CSV", "TDSm"},
    {"a LAS point cloud; save the points as npy or CSV", "LASF"},
    {"a Stata file; save it as CSV", "<stata_dta>"},
    {"an SPSS file; save it as CSV", "$FL", 0, "23"},
    {kRData, "RDX", 0, "23"},
    {kRData, "X\n\0\0\0"sv, 0, "\2\3"},
    {"a spreadsheet or another office file; save it as CSV", "\xd0\xcf\x11\xe0"},
    {"a GGUF model; save it as safetensors", "GGUF"},
    {"a TensorFlow Lite model; save it as safetensors", "TFL3", 4},
    {kPickle, "\x80\x02", 0, kPickleOpcodes},
    {kPickle, "\x80\x03", 0, kPickleOpcodes},
    {kPickle, "\x80\x04\x95"},
    {kPickle, "\x80\x05\x95"},

    {kJpeg2000, "jP  \r\n", 4},
    {kJpeg2000, "\xff\x4f\xff\x51"},
    {"a JPEG XL image; save its pixels as npy", "JXL \r\n", 4},
    {"an OpenEXR image; save its pixels as npy", "\x76\x2f\x31\x01"},
    {"a Radiance image; save its pixels as npy", "#?RADIANCE"},
    {"a Photoshop image; save its pixels as npy", "8BPS"},
    {"a CZI image; save its pixels as npy", "ZISRAWFILE"},
    {"a DICOM image; save its pixels as npy", "DICM", 128},
    {"an MRC image; save its pixels as npy", "MAP ", 208},
    {kNifti, "n+1\0"sv, 344},
    {kNifti, "ni1\0"sv, 344},
    {kNifti, "n+2\0"sv, 4},

    {kWav, "WAVE", 8},
    {kWav, "riff\x2e\x91"},
    {"an AVI video; save its frames as npy", "AVI LIST", 8},
    {"a RIFF file, such as WAV or AVI; save its data as npy", "RIFF"},
    {"an AIFF sound file; save its samples as npy", "AIF", 8, "FC"},
    {"an AU sound file; save its samples as npy", ".snd"},
    {"a CAF sound file; save its samples as npy", "caff"},
    {"a FLAC sound file; save its samples as npy", "fLaC"},
    {"an Ogg file; save its samples as npy", "OggS"},
    {"an MP3 sound file; save its samples as npy", "ID3", 0, "\2\3\4"},
    {"an MP4 or MOV video; save its frames as npy", "ftyp", 4},
    {"a Matroska or WebM video; save its frames as npy", "\x1a\x45\xdf\xa3"},
    {"an EDF recording; save its samples as npy", "0       "},
    {"a BDF recording; save its samples as npy",
     "\xff"
     "BIOSEMI"},
    {"an ELF program or library",
     "\x7f"
     "ELF"},
};

constexpr Signature kOfText[] = {
    {"a FITS file; save the array as npy", "SIMPLE  ="},
    {"a Git LFS pointer; fetch the file with 'git lfs pull'", "version https://git-lfs"},
    {"a Matrix Market file; save the matrix as npy", "%%MatrixMarket"},
    {"an NRRD file; save the array as npy", "NRRD000"},
    {"a VTK file; save the array as npy", "# vtk DataFile"},
    {"a PLY mesh; save the points as npy or CSV", "ply\nformat "},
    {"an ASDF file; save the array as npy", "#ASDF "},
    {"a PDF document; save the table as CSV", "%PDF-"},
    {"an XML document; save the table as CSV", "<?xml "},
    {"a web page in HTML, as a failed download leaves", "<!DOCTYPE html"},
    {"a web page in HTML, as a failed download leaves", "<!doctype html"},
};

bool HasAt(std::string_view head, std::size_t offset, std::string_view bytes) {
  return head.size() >= offset && head.substr(offset).starts_with(bytes);
}

bool HasOneOfAt(std::string_view head, std::size_t offset, std::string_view bytes) {
  return offset < head.size() && bytes.find(head[offset]) != bytes.npos;
}

std::string_view Match(std::span<const Signature> signatures, std::string_view head) {
  for (const auto& [kind, magic, offset, next] : signatures) {
    if (!HasAt(head, offset, magic)) continue;
    if (next.empty() || HasOneOfAt(head, offset + magic.size(), next)) return kind;
  }
  return "";
}

}  // namespace

std::string_view ForeignKind(std::string_view head) {
  // A table may well have a heading such as "PAR1" or "RIFF".
  if (IsText(head)) return "";
  // These two have only two fixed bytes at the start, so more of the header is checked.
  if (head.starts_with("BM") && HasAt(head, 6, "\0\0\0\0"sv) && HasAt(head, 15, "\0\0\0"sv) &&
      HasOneOfAt(head, 14, "\x0c\x28\x38\x6c\x7c")) {
    return "a BMP image; save its pixels as npy";
  }
  if (head.starts_with('P') && HasOneOfAt(head, 1, "4567fF") && HasOneOfAt(head, 2, "\n ") &&
      HasOneOfAt(head, 3, "#W123456789")) {
    return "a Netpbm image (PBM, PGM, PPM or PFM); save its pixels as npy";
  }
  return Match(kOfBinary, head);
}

std::string_view ForeignTextKind(std::string_view head) { return Match(kOfText, head); }

}  // namespace reaxis
