#include "core/images/png_encoder.h"

#include <png.h>

#include <algorithm>
#include <vector>

#include "core/base/status.h"
#include "core/images/error_trap.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

using AppendBytes = std::function<absl::Status(std::span<const std::byte>)>;

absl::Status CheckIsPicture(const TensorSpec& spec) {
  // libpng's readers take no more unless they are told to.
  constexpr Index kLongestSide = 1'000'000;
  const Shape& shape = spec.shape;
  if (spec.dtype != DType::kBool && spec.dtype != DType::kUint8 && spec.dtype != DType::kUint16) {
    return Invalid("png holds uint8, uint16 or bool, not ", spec,
                   "; scale it and cast, as in 'mul(255) | cast(uint8, round=nearest)'");
  }
  if (shape.size() != 2 && (shape.size() != 3 || shape[2] < 1 || shape[2] > 4)) {
    const bool is_planar = shape.size() == 3 && shape[0] <= 4;
    return Invalid("png holds [h,w] or [h,w,1 to 4], not ", spec,
                   is_planar ? "; move the channels with 'permute(1,2,0)'" : "");
  }
  if (std::min(shape[0], shape[1]) > 0 && std::max(shape[0], shape[1]) <= kLongestSide) {
    return absl::OkStatus();
  }
  return Invalid("png holds 1 to ", kLongestSide, " rows and columns, not ", spec);
}

class PngSink final : public Sink {
 public:
  PngSink(const TensorSpec& spec, const AppendBytes& append)
      : spec_(spec), append_(append), row_(DataBytes(spec) / spec.shape[0]) {}
  PngSink(const PngSink&) = delete;
  PngSink& operator=(const PngSink&) = delete;
  ~PngSink() override { png_destroy_write_struct(&png_, &info_); }

  Access access() const override { return Access::kSequential; }

  absl::Status Begin(std::span<const OutputSpec> outputs) override {
    if (outputs.size() == 1 && outputs[0].spec == spec_) return absl::OkStatus();
    return absl::InternalError(Cat("the result is not the ", spec_, " that was expected"));
  }

  absl::Status Write(int /*output*/, Index offset, const SharedBytes& data) override {
    if (png_ == nullptr) REAXIS_RETURN_IF_ERROR(WriteHeader());
    for (std::span<const std::byte> rest = data.bytes; !rest.empty();) {
      const Index filled = offset % std::ssize(row_);
      const Index length = std::min(std::ssize(rest), std::ssize(row_) - filled);
      std::copy_n(reinterpret_cast<const png_byte*>(rest.data()), length, &row_[filled]);
      offset += length;
      rest = rest.subspan(length);
      if (filled + length < std::ssize(row_)) break;
      if (spec_.dtype == DType::kBool) {
        for (png_byte& sample : row_) sample = sample != 0 ? 255 : 0;
      }
      REAXIS_RETURN_IF_ERROR(trap_.Run([&] { png_write_row(png_, row_.data()); }));
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    return trap_.Run([&] { png_write_end(png_, nullptr); });
  }

 private:
  absl::Status WriteHeader() {
    constexpr int kColourTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                    PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    // zlib's default of 6 takes several times as long on a photo, to save a few percent.
    constexpr int kCompressionLevel = 3;
    const Shape& shape = spec_.shape;
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] {
      png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, this, OnError,
                                     [](png_structp, png_const_charp) {});
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) return;
      png_set_write_fn(png_, this, OnWrite, [](png_structp) {});
      png_set_compression_level(png_, kCompressionLevel);
      png_set_compression_buffer_size(png_, 256 << 10);
      png_set_IHDR(png_, info_, shape[1], shape[0], 8 * ElementSize(spec_.dtype),
                   kColourTypes[shape.size() == 2 ? 0 : shape[2] - 1], PNG_INTERLACE_NONE,
                   PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
      png_write_info(png_, info_);
      png_set_swap(png_);
    }));
    return info_ != nullptr ? absl::OkStatus()
                            : absl::ResourceExhaustedError("out of memory while writing a PNG");
  }

  static void OnError(png_structp png, png_const_charp text) {
    ErrorTrap& trap = static_cast<PngSink*>(png_get_error_ptr(png))->trap_;
    trap.Record(absl::InternalError(Cat("cannot write the PNG: ", Printable(text, 200))));
    trap.Leave();
  }

  static void OnWrite(png_structp png, png_bytep bytes, std::size_t count) {
    auto& self = *static_cast<PngSink*>(png_get_io_ptr(png));
    if (self.trap_.Record(self.append_(std::as_bytes(std::span(bytes, count))))) self.trap_.Leave();
  }

  const TensorSpec& spec_;
  const AppendBytes& append_;
  std::vector<png_byte> row_;
  ErrorTrap trap_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace

absl::Status EncodePng(const TensorSpec& spec, const std::function<absl::Status(Sink&)>& fill,
                       const AppendBytes& append) {
  REAXIS_RETURN_IF_ERROR(CheckIsPicture(spec));
  PngSink sink(spec, append);
  REAXIS_RETURN_IF_ERROR(fill(sink));
  return sink.Finish();
}

}  // namespace reaxis
