// Gives the samples as they are stored: gamma, profiles and a transparent colour are not applied.
#include <png.h>

#include <algorithm>
#include <cstring>

#include "core/base/status.h"
#include "core/images/decoder.h"
#include "core/images/error_trap.h"

namespace reaxis {
namespace {

// libpng allocates its rows outside the buffer pool, so they are kept to a few MiB.
constexpr Index kMostPngColumns = 1'000'000;

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(Store& file) : reader_(file, "PNG") {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  absl::StatusOr<ImageHeader> ReadHeader() override {
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] {
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, OnError, OnWarning);
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) return;
      png_set_read_fn(png_, this, OnRead);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
      // Text and profiles are compressed, and could take any time and memory.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(png_, info_);
    }));
    if (info_ == nullptr) return absl::ResourceExhaustedError("out of memory while reading a PNG");
    const Index columns = png_get_image_width(png_, info_);
    if (columns > kMostPngColumns) {
      return absl::ResourceExhaustedError(
          Cat("the PNG is ", columns, " wide and ", png_get_image_height(png_, info_),
              " high; whatever --max-pixels is, a row may have at most ", kMostPngColumns));
    }
    header_.stored = {png_get_bit_depth(png_, info_) == 16 ? DType::kUint16 : DType::kUint8,
                      {png_get_image_height(png_, info_), columns}};
    const bool has_alpha = png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    const Index channels = has_palette() ? 3 + (has_alpha ? 1 : 0) : png_get_channels(png_, info_);
    if (channels > 1) header_.stored.shape.push_back(channels);
    if (png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE) {
      header_.workspace = DataBytes(header_.stored);
    }
    header_.library_memory = 2 * header_.row_bytes() + (128 << 10);
    constexpr Index kWorkForARow = 256;
    header_.work = 8 * DataBytes(header_.stored) + kWorkForARow * header_.rows();
    return header_;
  }

  absl::Status Start(const DecodeOptions& options, std::span<std::byte> workspace) override {
    options_ = &options;
    int passes = 1;
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] {
      if (has_palette()) {
        png_set_palette_to_rgb(png_);
      } else if (png_get_bit_depth(png_, info_) < 8) {
        png_set_expand_gray_1_2_4_to_8(png_);
      }
      png_set_swap(png_);
      passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    }));
    const Index row_bytes = header_.row_bytes();
    REAXIS_CHECK(std::cmp_equal(png_get_rowbytes(png_, info_), row_bytes));
    for (Index row = 0; !workspace.empty() && row < passes * header_.rows(); ++row) {
      REAXIS_RETURN_IF_ERROR(options.interrupt());
      REAXIS_RETURN_IF_ERROR(Inflate(&workspace[row % header_.rows() * row_bytes]));
    }
    interlaced_ = workspace;
    return absl::OkStatus();
  }

  absl::Status ReadRow(std::byte* row) override {
    if (header_.workspace == 0) return Inflate(row);
    std::memcpy(row, interlaced_.data(), header_.row_bytes());
    interlaced_ = interlaced_.subspan(header_.row_bytes());
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    allowance_ = kMaxIndex;
    return trap_.Run([&] { png_read_end(png_, nullptr); });
  }

 private:
  bool has_palette() const { return png_get_color_type(png_, info_) == PNG_COLOR_TYPE_PALETTE; }

  // With the last row, libpng inflates all the data that is left before it complains of that, and
  // each byte of it may make a thousand. No code of Deflate is longer than two bytes.
  absl::Status Inflate(std::byte* row) {
    allowance_ = 2 * header_.row_bytes() + (64 << 10);
    return trap_.Run([&] { png_read_row(png_, reinterpret_cast<png_bytep>(row), nullptr); });
  }

  static void OnError(png_structp png, png_const_charp text) {
    ErrorTrap& trap = static_cast<PngDecoder*>(png_get_error_ptr(png))->trap_;
    trap.Record(Invalid("the PNG is damaged: ", Printable(text, 200)));
    trap.Leave();
  }

  // libpng only warns of pixel data that goes on too long or fails its checksum.
  static void OnWarning(png_structp png, png_const_charp text) {
    if (std::string_view(text).starts_with("IDAT")) OnError(png, text);
  }

  static void OnRead(png_structp png, png_bytep into, std::size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (self.trap_.Record(self.Take(into, count))) self.trap_.Leave();
  }

  absl::Status Take(png_bytep into, std::size_t count) {
    if (options_ != nullptr) REAXIS_RETURN_IF_ERROR(options_->interrupt());
    if ((png_get_io_state(png_) & PNG_IO_CHUNK_DATA) != 0) allowance_ -= static_cast<Index>(count);
    if (allowance_ < 0) return Invalid("the PNG is damaged: it has more data than its rows hold");
    for (std::size_t done = 0; done < count;) {
      if (unread_.empty()) {
        REAXIS_ASSIGN_OR_RETURN(unread_, reader_.Next());
      }
      const std::size_t part = std::min(count - done, unread_.size());
      std::memcpy(into + done, unread_.data(), part);
      unread_ = unread_.subspan(part);
      done += part;
    }
    return absl::OkStatus();
  }

  BlockReader reader_;
  std::span<const std::byte> unread_;
  ErrorTrap trap_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  ImageHeader header_;
  const DecodeOptions* options_ = nullptr;  // Null until Start.
  Index allowance_ = kMaxIndex;            // The bytes of data that the present row may still take.
  std::span<const std::byte> interlaced_;  // The rows of such an image that are still to be read.
};

}  // namespace

std::unique_ptr<Decoder> MakePngDecoder(Store& file) { return std::make_unique<PngDecoder>(file); }

}  // namespace reaxis
