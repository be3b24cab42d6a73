#include "core/formats/tiff/segments.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "core/base/status.h"
#include "core/formats/byte_order.h"
#include "core/formats/chunks/byte_filters.h"
#include "core/formats/chunks/compressors.h"
#include "core/formats/text/element.h"
#include "core/formats/tiff/handle.h"
#include "core/io/chunked.h"

namespace reaxis {
namespace {

bool IsDeflate(const PageKind& kind) {
  return kind.compression == COMPRESSION_ADOBE_DEFLATE || kind.compression == COMPRESSION_DEFLATE;
}

// Each number was stored as its difference from the one `step` before it.
template <typename Number>
void AddUp(std::span<std::byte> row, Index step) {
  auto* numbers = reinterpret_cast<Number*>(row.data());
  const Index count = row.size() / sizeof(Number);
  for (Index first = 0; first < step; ++first) {
    Number sum = 0;
    for (Index i = first; i < count; i += step) numbers[i] = sum += numbers[i];
  }
}

// The predictor for floats first sorts the bytes of a row by their significance, highest first.
void UndoPredictor(const PageKind& kind, std::span<std::byte> row, std::byte* spare_row) {
  const Index width = kind.bits / 8;
  const Index samples = kind.segment[4];
  if (kind.predictor == PREDICTOR_FLOATINGPOINT) {
    AddUp<std::uint8_t>(row, samples);
    std::memcpy(spare_row, row.data(), row.size());
    UnshuffleBytes({spare_row, row.size()}, width, row.data());
    return ReverseEachNumber(row, width);
  }
  if (width == 1) AddUp<std::uint8_t>(row, samples);
  if (width == 2) AddUp<std::uint16_t>(row, samples);
  if (width == 4) AddUp<std::uint32_t>(row, samples);
  if (width == 8) AddUp<std::uint64_t>(row, samples);
}

// The highest bit comes first, whatever the byte order of the file.
void UnpackRow(const std::byte* packed, int bits, std::span<std::byte> row) {
  std::uint32_t waiting = 0;
  int count = 0;
  for (std::size_t i = 0; i < row.size();) {
    for (; count < bits; count += 8) waiting = waiting << 8 | std::to_integer<int>(*packed++);
    count -= bits;
    const std::uint32_t sample = waiting >> count & ((1U << bits) - 1);
    row[i++] = static_cast<std::byte>(sample);
    if (bits > 8) row[i++] = static_cast<std::byte>(sample >> 8);
  }
}

class SegmentStore final : public ChunkedStore {
 public:
  SegmentStore(ChunkLayout layout, std::shared_ptr<Store> file, TiffPages pages,
               std::vector<std::byte> fill, std::string label)
      : ChunkedStore(std::move(layout)),
        file_(std::move(file)),
        pages_(std::move(pages)),
        fill_(std::move(fill)),
        label_(std::move(label)) {}

  absl::Status ReadChunk(const Indices& position, std::span<std::byte> into,
                         std::span<std::byte> scratch) const override {
    const Shape counts = layout().counts();
    const Index number = Dot(position, DenseStrides(counts, 1));
    const Index in_page = ElementCount(counts) / pages_.count;
    if (pages_.ranges[number].size == 0) {
      FillChunk(into, fill_);
      return absl::OkStatus();
    }
    const absl::Status status = Decode(pages_.ranges[number], number % in_page,
                                       pages_.kind.RowsAt(position[2]), into, scratch);
    if (status.ok()) return absl::OkStatus();
    return WithContext(Cat(label_, pages_.kind.is_tiled ? ": tile " : ": strip ", number % in_page,
                           " of page ", number / in_page),
                       status);
  }

  absl::Status Finish() override {
    const std::lock_guard lock(mutex_);
    idle_.clear();
    return file_->Finish();
  }

 private:
  absl::Status Decode(const ByteRange& range, Index number, Index rows, std::span<std::byte> into,
                      std::span<std::byte> scratch) const {
    const PageKind& kind = pages_.kind;
    const Index row_bytes = kind.row_bytes();
    const Index whole = kind.RowsAt(0) * row_bytes;
    const std::span<std::byte> room = kind.is_packed() ? scratch.last(whole) : into;
    const std::span<std::byte> decoded = room.first(rows * row_bytes);
    const bool is_compressed = kind.compression != COMPRESSION_NONE;
    const std::span<std::byte> stored = is_compressed ? scratch.first(range.size) : decoded;
    REAXIS_RETURN_IF_ERROR(file_->Read(range.offset, stored));

    const bool by_library = is_compressed && !IsDeflate(kind);
    if (!by_library && kind.fill_order == FILLORDER_LSB2MSB) {
      TIFFReverseBits(reinterpret_cast<std::uint8_t*>(stored.data()), std::ssize(stored));
    }
    if (by_library) {
      REAXIS_RETURN_IF_ERROR(DecodeWithLibrary(number, stored, decoded));
    } else if (is_compressed) {
      // libtiff takes a stream that inflates past its size for a good one, and checks no sum then.
      REAXIS_ASSIGN_OR_RETURN(const Index size, Decompress(Codec::kZlib, stored, room));
      if (size < std::ssize(decoded)) {
        return Invalid("it inflates to ", size, " of its ", decoded.size(), " bytes");
      }
    }

    if (kind.is_packed()) {
      const Index unpacked = std::ssize(into) / kind.RowsAt(0);
      for (Index row = 0; row < rows; ++row) {
        UnpackRow(&decoded[row * row_bytes], kind.bits, into.subspan(row * unpacked, unpacked));
      }
      return absl::OkStatus();
    }
    // The library has swapped the bytes, which is right for all but the predictor for floats.
    if (pages_.big_endian && by_library == (kind.predictor == PREDICTOR_FLOATINGPOINT)) {
      ReverseEachNumber(decoded, ElementSize(PartType(pages_.dtype)));
    }
    for (Index row = 0; kind.predictor != PREDICTOR_NONE && row < rows; ++row) {
      UndoPredictor(kind, decoded.subspan(row * row_bytes, row_bytes), scratch.data());
    }
    return absl::OkStatus();
  }

  // The pages are alike, so a handle at the first one decodes the segments of any.
  absl::Status DecodeWithLibrary(Index number, std::span<std::byte> stored,
                                 std::span<std::byte> decoded) const {
    REAXIS_ASSIGN_OR_RETURN(std::unique_ptr<TiffHandle> handle, TakeHandle());
    REAXIS_RETURN_IF_ERROR(handle->CallStrictly([&] {
      return TIFFReadFromUserBuffer(handle->get(), number, stored.data(), std::ssize(stored),
                                    decoded.data(), std::ssize(decoded)) != 0;
    }));
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(handle));
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<TiffHandle>> TakeHandle() const {
    if (const std::lock_guard lock(mutex_); !idle_.empty()) {
      std::unique_ptr<TiffHandle> handle = std::move(idle_.back());
      idle_.pop_back();
      return handle;
    }
    REAXIS_ASSIGN_OR_RETURN(std::unique_ptr<TiffHandle> handle, TiffHandle::OpenToRead(*file_));
    const std::uint16_t compression = pages_.kind.compression;
    if (compression == COMPRESSION_JPEG && pages_.kind.shape[0] == 1) {
      TIFFSetField(handle->get(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    }
    // The predictor is undone in one place, for every codec.
    if (compression == COMPRESSION_LZW || compression == COMPRESSION_ZSTD ||
        compression == COMPRESSION_LZMA) {
      TIFFSetField(handle->get(), TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    }
    return handle;
  }

  const std::shared_ptr<Store> file_;
  const TiffPages pages_;
  const std::vector<std::byte> fill_;  // One element.
  const std::string label_;
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<TiffHandle>> idle_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> MakeSegmentStore(std::shared_ptr<Store> file,
                                                        TiffPages pages, std::string label) {
  const PageKind& kind = pages.kind;
  ChunkLayout layout{{pages.dtype, kind.shape}, kind.segment};
  layout.spec.shape[0] *= pages.count;
  if (IsDeflate(kind)) REAXIS_RETURN_IF_ERROR(CheckCompressor(Codec::kZlib, layout.chunk_bytes()));
  // The stored bytes come first, and then a spare row takes their place. Packed samples lie at the
  // end. zstd and LZMA keep a window of their own, of up to a whole segment.
  const bool has_window =
      kind.compression == COMPRESSION_ZSTD || kind.compression == COMPRESSION_LZMA;
  layout.scratch_bytes =
      std::max(std::ranges::max(pages.ranges, {}, &ByteRange::size).size, kind.row_bytes()) +
      (kind.is_packed() || has_window ? layout.chunk_bytes() : 0);
  // As tifffile does, this takes zero for a value that the dtype cannot hold.
  std::vector<std::byte> fill(ElementSize(pages.dtype));
  if (ParseElement(pages.no_data, pages.dtype, fill.data()) != Parsed::kOk) {
    std::ranges::fill(fill, std::byte{0});
  }
  return std::make_shared<SegmentStore>(std::move(layout), std::move(file), std::move(pages),
                                        std::move(fill), std::move(label));
}

}  // namespace reaxis
