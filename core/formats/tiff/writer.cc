// Writes pages of uncompressed strips, and the tensor's shape as tifffile describes it.
#include <algorithm>
#include <limits>
#include <utility>

#include "core/base/status.h"
#include "core/formats/tiff/handle.h"
#include "core/formats/tiff/tiff.h"
#include "core/io/output.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// A tensor as pages. A short last axis holds the samples of a pixel.
struct PagePlan {
  static absl::StatusOr<PagePlan> For(const TensorSpec& spec) {
    constexpr Index kMostPages = 1'000'000;  // libtiff reads few more.
    constexpr Index kLongestSide = std::numeric_limits<std::int32_t>::max();
    const DType dtype = spec.dtype;
    if (IsFloat(dtype) && (dtype == DType::kBfloat16 || ElementSize(dtype) == 1)) {
      return Invalid("TIFF has no ", dtype, "; apply 'cast(float32)', or write safetensors");
    }
    if (ElementCount(spec.shape) == 0) return Invalid("TIFF cannot hold an empty ", spec);
    Shape rest = spec.shape;
    const auto take_last = [&] {
      const Index extent = rest.empty() ? 1 : rest.back();
      if (!rest.empty()) rest.pop_back();
      return extent;
    };
    PagePlan plan{spec};
    plan.samples = rest.size() > 2 && rest.back() <= 4 ? take_last() : 1;
    plan.width = take_last();
    plan.height = take_last();
    plan.pages = ElementCount(rest);
    if (plan.pages > kMostPages || std::max(plan.width, plan.height) > kLongestSide) {
      return Invalid("TIFF takes ", kMostPages, " pages with sides of ", kLongestSide,
                     " at most, and ", spec, " has ", plan.pages, " of ", plan.height, " by ",
                     plan.width, "; reshape it");
    }
    return plan;
  }

  Index row_bytes() const { return width * samples * ElementSize(spec.dtype); }
  Index rows_in_strip() const { return std::clamp<Index>((256 << 10) / row_bytes(), 1, height); }

  // The tags of a page take a few hundred bytes, and those of a strip 8.
  bool needs_bigtiff() const {
    const Index tags = pages * (512 + 8 * CeilDiv(height, rows_in_strip()));
    return SaturatingAdd(DataBytes(spec), tags) > (Index{1} << 32) - (1 << 20);
  }

  TensorSpec spec;
  Index pages = 1;
  Index height = 1;
  Index width = 1;
  Index samples = 1;
};

class TiffSink final : public Sink {
 public:
  TiffSink(TiffHandle& handle, const PagePlan& plan) : handle_(handle), plan_(plan) {}

  Access access() const override { return Access::kSequential; }

  absl::Status Begin(std::span<const OutputSpec> outputs) override {
    if (outputs.size() == 1 && outputs[0].spec == plan_.spec) return absl::OkStatus();
    return absl::InternalError(Cat("the result is not the ", plan_.spec, " that was expected"));
  }

  absl::Status Write(int /*output*/, Index offset, const SharedBytes& data) override {
    const Index page_bytes = plan_.height * plan_.row_bytes();
    const Index strip_bytes = plan_.rows_in_strip() * plan_.row_bytes();
    for (std::span<const std::byte> rest = data.bytes; !rest.empty();) {
      const Index at = offset % page_bytes;
      const Index length =
          std::min({std::ssize(rest), strip_bytes - at % strip_bytes, page_bytes - at});
      REAXIS_RETURN_IF_ERROR(handle_.Call([&] {
        return (at > 0 || StartPage(offset == 0)) && Append(at / strip_bytes, rest.first(length)) &&
               (at + length < page_bytes || TIFFWriteDirectory(handle_.get()) != 0);
      }));
      offset += length;
      rest = rest.subspan(length);
    }
    return absl::OkStatus();
  }

 private:
  bool StartPage(bool is_first) {
    TIFF* const tiff = handle_.get();
    const DType dtype = plan_.spec.dtype;
    int format = KindOf(dtype) == DTypeKind::kSigned ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT;
    if (IsFloat(dtype)) format = SAMPLEFORMAT_IEEEFP;
    if (IsComplex(dtype)) format = SAMPLEFORMAT_COMPLEXIEEEFP;
    const std::pair<std::uint32_t, Index> tags[] = {
        {TIFFTAG_IMAGEWIDTH, plan_.width},
        {TIFFTAG_IMAGELENGTH, plan_.height},
        {TIFFTAG_SAMPLESPERPIXEL, plan_.samples},
        {TIFFTAG_BITSPERSAMPLE, dtype == DType::kBool ? 1 : 8 * ElementSize(dtype)},
        {TIFFTAG_SAMPLEFORMAT, format},
        {TIFFTAG_PHOTOMETRIC, plan_.samples > 2 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_ROWSPERSTRIP, plan_.rows_in_strip()}};
    for (const auto& [tag, value] : tags) {
      if (TIFFSetField(tiff, tag, static_cast<int>(value)) == 0) return false;
    }
    const std::uint16_t alpha = EXTRASAMPLE_UNASSALPHA;
    if (plan_.samples % 2 == 0 && TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &alpha) == 0) {
      return false;
    }
    return !is_first || TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION,
                                     Cat("{\"shape\": ", plan_.spec.shape, "}").c_str()) != 0;
  }

  // Adds to a strip.
  bool Append(Index strip, std::span<const std::byte> bytes) {
    if (plan_.spec.dtype == DType::kBool) bytes = PackBits(bytes);
    return bytes.empty() ||
           TIFFWriteRawStrip(handle_.get(), strip, const_cast<std::byte*>(bytes.data()),
                             std::ssize(bytes)) == std::ssize(bytes);
  }

  // Returns the bytes that these bools complete. Each row starts a new one.
  std::span<const std::byte> PackBits(std::span<const std::byte> bools) {
    packed_.clear();
    for (const std::byte each : bools) {
      if (each != std::byte{0}) open_byte_ |= std::byte{0x80} >> (column_ % 8);
      if (++column_ == plan_.row_bytes()) column_ = 0;
      if (column_ % 8 == 0) packed_.push_back(std::exchange(open_byte_, std::byte{0}));
    }
    return packed_;
  }

  TiffHandle& handle_;
  const PagePlan& plan_;
  std::vector<std::byte> packed_;
  std::byte open_byte_{0};
  Index column_ = 0;
};

absl::Status WritePages(const Job& job, const PagePlan& plan, TiffHandle::Bytes file) {
  REAXIS_ASSIGN_OR_RETURN(const auto handle,
                          TiffHandle::Open(std::move(file), plan.needs_bigtiff() ? "wl8" : "wl"));
  TiffSink sink(*handle, plan);
  return job.run(sink);
}

}  // namespace

absl::Status WriteTiff(const Contents& contents, Output& output) {
  const Job& job = contents.jobs[0];
  REAXIS_ASSIGN_OR_RETURN(const PagePlan plan, PagePlan::For(job.outputs[0].spec));
  if (plan.spec.dtype != DType::kBool) REAXIS_RETURN_IF_ERROR(output.Reserve(DataBytes(plan.spec)));
  // The library goes back to link each page to the next.
  return WriteSeekably(output, contents.space, [&](ByteWriter& file, const ReadBack& read) {
    return WritePages(job, plan, {0, read, std::bind_front(&ByteWriter::WriteAt, &file)});
  });
}

}  // namespace reaxis
