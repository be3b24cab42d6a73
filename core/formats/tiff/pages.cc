#include "core/formats/tiff/pages.h"

#include <algorithm>
#include <map>

#include "core/base/status.h"
#include "core/formats/tiff/handle.h"
#include "core/io/stores.h"
#include "core/tensor/chunk_layout.h"

namespace reaxis {
namespace {

constexpr std::uint16_t kReadCompressions[] = {
    COMPRESSION_NONE,      COMPRESSION_LZW,      COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE,
    COMPRESSION_ZSTD,      COMPRESSION_LZMA,     COMPRESSION_PACKBITS,      COMPRESSION_JPEG,
    COMPRESSION_CCITTFAX3, COMPRESSION_CCITTRLE, COMPRESSION_CCITTFAX4};

template <typename Number>
Number TagOr(TIFF* tiff, std::uint32_t tag, Number absent) {
  TIFFGetField(tiff, tag, &absent);
  return absent;
}

// Takes a tag of bytes or text, whether or not this version of the library knows it.
std::string_view BytesOfTag(TIFF* tiff, std::uint32_t tag) {
  const TIFFField* field = TIFFFindField(tiff, tag, TIFF_ANY);
  const char* bytes = "";
  std::uint32_t count = 0;
  if (field == nullptr) return "";
  if (TIFFFieldPassCount(field) == 0) return TagOr(tiff, tag, bytes);
  if (TIFFFieldReadCount(field) == TIFF_VARIABLE2) TIFFGetField(tiff, tag, &count, &bytes);
  return {bytes, count};
}

// The tags of the present page, each with its value if that is a number of up to 16 bits. The
// library drops the predictor of a codec for which it has none, although other writers apply one.
absl::StatusOr<std::map<std::uint16_t, std::uint16_t>> ListTags(TIFF* tiff, Store& file) {
  const bool is_big = TIFFIsBigTIFF(tiff) != 0;
  const Index count_bytes = is_big ? 8 : 2;
  const Index entry_bytes = is_big ? 20 : 12;
  const auto start = static_cast<Index>(TIFFCurrentDirOffset(tiff));
  std::string bytes(count_bytes, '\0');
  const auto short_at = [&](Index offset) {
    const int first = static_cast<unsigned char>(bytes[offset]);
    const int second = static_cast<unsigned char>(bytes[offset + 1]);
    return TIFFIsBigEndian(tiff) != 0 ? first * 256 + second : second * 256 + first;
  };
  REAXIS_RETURN_IF_ERROR(file.Read(start, AsWritableBytes(bytes)));
  const Index count = short_at(TIFFIsBigEndian(tiff) != 0 ? count_bytes - 2 : 0);
  // The offset of the next page follows, and the library takes a missing one for none.
  bytes.resize(count * entry_bytes + (is_big ? 8 : 4));
  if (std::ssize(bytes) > file.size() - start - count_bytes) {
    return Invalid("the TIFF is cut short: it ends after ", file.size(), " bytes");
  }
  REAXIS_RETURN_IF_ERROR(file.Read(start + count_bytes, AsWritableBytes(bytes)));
  std::map<std::uint16_t, std::uint16_t> tags;
  for (Index entry = 0; entry < count * entry_bytes; entry += entry_bytes) {
    const bool starts_high = TIFFIsBigEndian(tiff) != 0 && short_at(entry + 2) == TIFF_LONG;
    tags.emplace(short_at(entry), short_at(entry + (is_big ? 12 : 8) + (starts_high ? 2 : 0)));
  }
  return tags;
}

absl::StatusOr<PageKind> KindOfPage(TIFF* tiff, Store& file) {
  REAXIS_ASSIGN_OR_RETURN(auto tags, ListTags(tiff, file));
  // These keep planes outside the pages, or offsets past 4 GiB in 32 bits.
  if (tags.contains(33629)) return Invalid("it is a MetaMorph STK file; export it as TIFF");
  if (tags.contains(34412)) return Invalid("it is a Zeiss LSM file; export it as TIFF");
  const auto extent = [&](std::uint32_t tag, std::uint32_t absent) -> Index {
    return TagOr(tiff, tag, absent);
  };
  const auto code = [&](std::uint32_t tag, std::uint16_t absent) {
    return TagOr(tiff, tag, absent);
  };
  const Index samples = code(TIFFTAG_SAMPLESPERPIXEL, 1);
  const Index planes = code(TIFFTAG_PLANARCONFIG, 1) == PLANARCONFIG_SEPARATE ? samples : 1;
  const Index height = extent(TIFFTAG_IMAGELENGTH, 0);
  const Index width = extent(TIFFTAG_IMAGEWIDTH, 0);
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const Index rows = is_tiled ? extent(TIFFTAG_TILELENGTH, 0)
                              : std::min(extent(TIFFTAG_ROWSPERSTRIP, height), height);
  const Index together = planes > 1 ? 1 : samples;
  return PageKind{.shape = {planes, extent(TIFFTAG_IMAGEDEPTH, 1), height, width, together},
                  .segment = {1, is_tiled ? extent(TIFFTAG_TILEDEPTH, 1) : 1, rows,
                              is_tiled ? extent(TIFFTAG_TILEWIDTH, 0) : width, together},
                  .is_tiled = is_tiled,
                  .bits = code(TIFFTAG_BITSPERSAMPLE, 1),
                  .sample_format = code(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT),
                  .photometric = code(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK),
                  .compression = code(TIFFTAG_COMPRESSION, COMPRESSION_NONE),
                  .predictor = tags.try_emplace(TIFFTAG_PREDICTOR, PREDICTOR_NONE).first->second,
                  .fill_order = code(TIFFTAG_FILLORDER, FILLORDER_MSB2LSB)};
}

absl::StatusOr<DType> DTypeOfSamples(const PageKind& kind) {
  constexpr std::string_view kNames[] = {"uint", "int", "float", "uint", "complex int", "complex"};
  const std::string_view name = kNames[std::clamp<int>(kind.sample_format, 1, 6) - 1];
  if (name == "uint" && kind.bits > 0 && kind.bits < 16) {
    return kind.bits == 1 ? DType::kBool : (kind.bits <= 8 ? DType::kUint8 : DType::kUint16);
  }
  absl::StatusOr<DType> dtype = ParseDType(Cat(name, kind.bits));
  if (dtype.ok() && ElementSize(*dtype) * 8 == kind.bits) return dtype;
  return Invalid("the TIFF has samples of ", name, kind.bits, ", which are not read");
}

absl::Status CheckIsReadable(TIFF* tiff, const PageKind& kind) {
  if (std::ranges::count(kReadCompressions, kind.compression) == 0 ||
      TIFFIsCODECConfigured(kind.compression) == 0) {
    return Invalid("the TIFF is compressed with ", CompressionName(kind.compression),
                   ", which is not read; save it with Deflate, LZW or zstd");
  }
  if (std::ranges::min(kind.shape) == 0 || std::ranges::min(kind.segment) == 0 ||
      !SizeFits(kind.shape, 128) || !SizeFits(kind.segment, 128)) {
    return Invalid("the TIFF is damaged: it has pages of ", kind.shape, " in parts of ",
                   kind.segment);
  }
  if (kind.shape[1] > 1 && !kind.is_tiled) {
    return Invalid("the TIFF has volumetric pages in strips, which are read only in tiles");
  }
  const bool is_predictable = !kind.is_packed() && kind.sample_format != SAMPLEFORMAT_COMPLEXIEEEFP;
  const bool is_known =
      kind.predictor == PREDICTOR_HORIZONTAL || kind.predictor == PREDICTOR_FLOATINGPOINT;
  if (kind.predictor != PREDICTOR_NONE && !(is_known && is_predictable)) {
    return Invalid("the TIFF has predictor ", kind.predictor, " on samples of ", kind.bits,
                   " bits, which is not read");
  }
  const bool is_jpeg = kind.compression == COMPRESSION_JPEG;
  if (is_jpeg && kind.bits != 8) {
    return Invalid("the TIFF holds JPEG of ", kind.bits, " bits, and only 8 are read");
  }
  if (kind.photometric != PHOTOMETRIC_YCBCR || (is_jpeg && kind.shape[0] == 1)) {
    return absl::OkStatus();
  }
  std::uint16_t across = 1;
  std::uint16_t down = 1;
  TIFFGetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
  if (across == 1 && down == 1) return absl::OkStatus();
  return Invalid("the TIFF holds subsampled YCbCr, which is read only from interleaved JPEG");
}

// Adds the segments of the present page.
absl::Status AddRanges(TiffHandle& handle, Index file_size, HeaderBudget& budget,
                       TiffPages& pages) {
  const PageKind& kind = pages.kind;
  const Shape counts = ChunkLayout{{pages.dtype, kind.shape}, kind.segment}.counts();
  const Index count = ElementCount(counts);
  if (count > file_size) {
    return Invalid("the TIFF is too short for its ", count, " strips or tiles");
  }
  for (Index number = 0; number < count && !budget.exceeded(); ++number) {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    REAXIS_RETURN_IF_ERROR(handle.Call([&] {
      int errors[2] = {};
      offset = TIFFGetStrileOffsetWithErr(handle.get(), number, &errors[0]);
      size = TIFFGetStrileByteCountWithErr(handle.get(), number, &errors[1]);
      return errors[0] == 0 && errors[1] == 0;
    }));
    const auto name = [&] {
      return Cat(kind.is_tiled ? "tile " : "strip ", number, " of page ", pages.count);
    };
    if (offset == 0) size = 0;
    if (kind.compression == COMPRESSION_NONE && (size > 0 || kind.is_plain())) {
      const std::uint64_t needed = kind.RowsAt(number / counts[3] % counts[2]) * kind.row_bytes();
      if (size < needed) {
        return Invalid("the TIFF is damaged: ", name(), " has ", size, " of its ", needed,
                       " bytes");
      }
      size = needed;
    }
    const auto end = static_cast<std::uint64_t>(file_size);
    if (size > 0 && (offset > end || size > end - offset)) {
      return Invalid("the TIFF is cut short: it ends before the end of ", name());
    }
    const ByteRange range{static_cast<Index>(offset), static_cast<Index>(size)};
    if (kind.is_plain() && !pages.ranges.empty() &&
        pages.ranges.back().offset + pages.ranges.back().size == range.offset) {
      pages.ranges.back().size += range.size;
    } else {
      budget.Add(3 * sizeof(ByteRange));  // A vector that grows has three times its size at once.
      pages.ranges.push_back(range);
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool PageKind::is_plain() const {
  return compression == COMPRESSION_NONE && !is_tiled && !is_packed() &&
         predictor == PREDICTOR_NONE && fill_order == FILLORDER_MSB2LSB;
}

Index PageKind::RowsAt(Index place) const {
  return is_tiled ? segment[1] * segment[2] : std::min(segment[2], shape[2] - place * segment[2]);
}

absl::StatusOr<TiffPages> FindPages(Store& file, HeaderBudget& budget) {
  // The library notes where each page is, to find loops.
  constexpr Index kBytesForAPage = 128;
  REAXIS_ASSIGN_OR_RETURN(const auto handle, TiffHandle::OpenToRead(file));
  TIFF* const tiff = handle->get();
  TiffPages pages{.big_endian = TIFFIsBigEndian(tiff) != 0};
  REAXIS_ASSIGN_OR_RETURN(pages.kind, KindOfPage(tiff, file));
  REAXIS_ASSIGN_OR_RETURN(pages.dtype, DTypeOfSamples(pages.kind));
  REAXIS_RETURN_IF_ERROR(CheckIsReadable(tiff, pages.kind));
  pages.description = BytesOfTag(tiff, TIFFTAG_IMAGEDESCRIPTION);
  pages.no_data = BytesOfTag(tiff, TIFFTAG_GDAL_NODATA);
  std::erase(pages.no_data, '\0');
  const auto jpeg_tables = [&] {
    return pages.kind.compression == COMPRESSION_JPEG ? BytesOfTag(tiff, TIFFTAG_JPEGTABLES) : "";
  };
  const std::string first_tables(jpeg_tables());

  while (!budget.exceeded()) {
    budget.Add(kBytesForAPage);
    REAXIS_ASSIGN_OR_RETURN(const PageKind kind, KindOfPage(tiff, file));
    if (kind != pages.kind) {
      ++pages.others;
    } else if (jpeg_tables() != first_tables) {
      return Invalid("the TIFF has pages with different JPEG tables, which are not read");
    } else {
      REAXIS_RETURN_IF_ERROR(AddRanges(*handle, file.size(), budget, pages));
      ++pages.count;
    }
    if (TIFFLastDirectory(tiff) != 0) break;
    REAXIS_RETURN_IF_ERROR(handle->Call([&] { return TIFFReadDirectory(tiff) != 0; }));
  }
  REAXIS_RETURN_IF_ERROR(budget.Check());
  return pages;
}

std::string CompressionName(std::uint16_t compression) {
  if (compression == COMPRESSION_ADOBE_DEFLATE) return "Deflate";
  if (const TIFFCodec* codec = TIFFFindCODEC(compression)) return codec->name;
  if (compression == 34712 || (compression >= 33003 && compression <= 33005)) return "JPEG 2000";
  if (compression == 50002 || compression == 52546) return "JPEG XL";
  if (compression == 22610 || compression == 34934) return "JPEG XR";
  return compression == 34933 ? "PNG" : Cat("codec ", compression);
}

}  // namespace reaxis
