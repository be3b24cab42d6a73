// Decodes with libjpeg-turbo's defaults. The library calls most damage a warning and paints grey
// from there on, so here a warning is an error.
#include <algorithm>
#include <cstdio>
#include <cstring>
#include <optional>
#include <vector>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/base/status.h"
#include "core/images/decoder.h"
#include "core/images/error_trap.h"
#include "core/images/exif.h"

namespace reaxis {
namespace {

// Each scan may sweep the whole image for a few bytes of file. Encoders write about ten.
constexpr int kMostScans = 100;

// The coefficients of one component, which a JPEG of several scans builds up.
struct Coefficients {
  JBLOCKARRAY rows;
  JDIMENSION count;
};

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(Store& file) : reader_(file, "JPEG") {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = OnError;
    errors_.emit_message = OnMessage;
  }
  ~JpegDecoder() override { jpeg_destroy_decompress(&jpeg_); }

  absl::StatusOr<ImageHeader> ReadHeader() override {
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.src = &source_;
      jpeg_set_marker_processor(&jpeg_, JPEG_APP0 + 1, ReadApp1);
      jpeg_read_header(&jpeg_, TRUE);
      has_scans_ = jpeg_has_multiple_scans(&jpeg_) != 0;
    }));
    if (jpeg_.data_precision != 8) {
      return Invalid("it is a JPEG of ", jpeg_.data_precision, " bits, and only 8 are read");
    }
    if (jpeg_.progressive_mode == 0 && jpeg_.Ss > 0 && jpeg_.Se == 0) {
      return Invalid("it is a lossless JPEG, which is not read");
    }
    const Index components = jpeg_.num_components;
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      return Invalid("it is a JPEG of ", components, " components, which is no grey, RGB or CMYK");
    }
    ImageHeader header{{DType::kUint8, {jpeg_.image_height, jpeg_.image_width}},
                       orientation_.value_or(1)};
    if (components > 1) header.stored.shape.push_back(3);
    for (Index i = 0; has_scans_ && i < components; ++i) {
      const jpeg_component_info& each = jpeg_.comp_info[i];
      header.workspace += RoundUp(each.width_in_blocks, each.h_samp_factor) *
                          RoundUp(each.height_in_blocks, each.v_samp_factor) * sizeof(JBLOCK);
    }
    // It holds a row of blocks with its neighbours, a pointer to each row of coefficients, and
    // tables.
    const Index held_rows = 12 * jpeg_.max_v_samp_factor + 4;
    header.library_memory =
        components * (RoundUp(header.columns(), 64) * held_rows + header.rows()) + (128 << 10);
    header.work =
        header.rows() * header.columns() * components * (4 + (has_scans_ ? kMostScans / 4 : 0));
    header.skips_rows = !has_scans_;
    return header;
  }

  absl::Status Start(const DecodeOptions& options, std::span<std::byte> workspace) override {
    options_ = &options;
    workspace_ = workspace;
    jpeg_.progress = &progress_;
    jpeg_.mem->request_virt_barray = PlaceCoefficients;
    jpeg_.mem->access_virt_barray = FindCoefficients;
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] {
      jpeg_start_decompress(&jpeg_);
      if (!has_scans_) CropColumns(options.wanted.origin[1], options.wanted.extents[1]);
    }));
    for (int i = 0; i < jpeg_.num_components; ++i) {
      if (jpeg_.comp_info[i].quant_table != nullptr) continue;
      return Invalid("the JPEG is cut short: no scan holds its component ", i);
    }
    if (jpeg_.out_color_space == JCS_CMYK) inks_.resize(std::size_t{4} * jpeg_.output_width);
    return absl::OkStatus();
  }

  // The library still reads the codes of the rows that it skips, unless they are the last. It is
  // given whole rows of blocks, and stops one short, whose pixels the next may be blended with.
  absl::StatusOr<Index> SkipRows(Index unwanted, Index most) override {
    const Index block = DCTSIZE * jpeg_.max_v_samp_factor;
    const Index count = std::min(unwanted / block - 1, most / block) * block;
    if (has_scans_ || count <= 0 || jpeg_.output_scanline % block != 0) return 0;
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] { jpeg_skip_scanlines(&jpeg_, count); }));
    return count;
  }

  absl::Status ReadRow(std::byte* row) override {
    JSAMPLE* const pixels =
        reinterpret_cast<JSAMPLE*>(row) + first_column_ * std::min(jpeg_.num_components, 3);
    JSAMPROW decoded = inks_.empty() ? pixels : inks_.data();
    REAXIS_RETURN_IF_ERROR(trap_.Run([&] { jpeg_read_scanlines(&jpeg_, &decoded, 1); }));
    // Inks are stored inverted, so each colour is a product with the black. This rounds as Pillow.
    for (std::size_t pixel = 0; pixel < inks_.size() / 4; ++pixel) {
      const int black = inks_[4 * pixel + 3];
      for (std::size_t colour = 0; colour < 3; ++colour) {
        pixels[3 * pixel + colour] = (inks_[4 * pixel + colour] * black + 127) / 255;
      }
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    return trap_.Run([&] { jpeg_finish_decompress(&jpeg_); });
  }

 private:
  template <typename Jpeg>
  static JpegDecoder& Self(Jpeg* jpeg) {
    return *static_cast<JpegDecoder*>(jpeg->client_data);
  }

  // The colours at the edges of a crop are not blended with those beyond, so it gets a margin.
  void CropColumns(Index first, Index count) {
    const Index margin = DCTSIZE * jpeg_.max_h_samp_factor;
    first_column_ = std::max<Index>(first - margin, 0);
    JDIMENSION width = std::min<Index>(first + count + margin, jpeg_.image_width) - first_column_;
    jpeg_crop_scanline(&jpeg_, &first_column_, &width);
  }

  static void OnError(j_common_ptr jpeg) {
    char text[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, text);
    const int code = jpeg->err->msg_code;
    const bool is_unknown_kind = code == JERR_SOF_UNSUPPORTED || code == JERR_BAD_PRECISION ||
                                 code == JERR_FRACT_SAMPLE_NOTIMPL;
    Self(jpeg).trap_.Record(
        code == JERR_OUT_OF_MEMORY
            ? absl::ResourceExhaustedError("out of memory while decoding a JPEG")
            : Invalid(is_unknown_kind ? "this kind of JPEG is not read: " : "the JPEG is damaged: ",
                      Printable(text, sizeof(text))));
    Self(jpeg).trap_.Leave();
  }

  // Cameras write these few oddities, which change no pixel.
  static void OnMessage(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool pads_header = code == JWRN_EXTRANEOUS_DATA && Self(jpeg).options_ == nullptr;
    if (level >= 0 || pads_header || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL) return;
    OnError(jpeg);
  }

  static void OnProgress(j_common_ptr jpeg) {
    JpegDecoder& self = Self(jpeg);
    if (self.jpeg_.input_scan_number > kMostScans) {
      self.trap_.Record(Invalid("the JPEG has more than ", kMostScans, " scans"));
    }
    if (self.trap_.Record(self.options_->interrupt())) self.trap_.Leave();
  }

  absl::Status NextBlock() {
    REAXIS_ASSIGN_OR_RETURN(const std::span<const std::byte> block, reader_.Next());
    source_.next_input_byte = reinterpret_cast<const JOCTET*>(block.data());
    source_.bytes_in_buffer = block.size();
    return absl::OkStatus();
  }

  static boolean Refill(j_decompress_ptr jpeg) {
    JpegDecoder& self = Self(jpeg);
    if (self.trap_.Record(self.NextBlock())) self.trap_.Leave();
    return TRUE;
  }

  // With a null `into` the bytes are dropped.
  void Take(Index count, std::byte* into) {
    for (Index done = 0; done < count;) {
      if (source_.bytes_in_buffer == 0) Refill(&jpeg_);
      const Index part = std::min<Index>(count - done, source_.bytes_in_buffer);
      if (into != nullptr) std::memcpy(into + done, source_.next_input_byte, part);
      source_.next_input_byte += part;
      source_.bytes_in_buffer -= part;
      done += part;
    }
  }

  // The library would keep every such segment, and only the first with EXIF is needed.
  static boolean ReadApp1(j_decompress_ptr jpeg) {
    JpegDecoder& self = Self(jpeg);
    std::byte length[2];
    self.Take(2, length);
    self.segment_.resize(
        std::max(std::to_integer<int>(length[0]) * 256 + std::to_integer<int>(length[1]) - 2, 0));
    self.Take(std::ssize(self.segment_), self.segment_.data());
    if (!self.orientation_) self.orientation_ = ExifOrientation(self.segment_);
    return TRUE;
  }

  // These two put the coefficients in the workspace, which counts toward the pool's limit.
  static jvirt_barray_ptr PlaceCoefficients(j_common_ptr jpeg, int pool, boolean /*zeroed*/,
                                            JDIMENSION blocks, JDIMENSION rows,
                                            JDIMENSION /*rows_at_once*/) {
    std::span<std::byte>& room = Self(jpeg).workspace_;
    const std::size_t bytes = sizeof(JBLOCK) * blocks * rows;
    REAXIS_CHECK(bytes <= room.size());
    std::memset(room.data(), 0, bytes);
    auto* placed =
        static_cast<Coefficients*>(jpeg->mem->alloc_small(jpeg, pool, sizeof(Coefficients)));
    *placed = {
        static_cast<JBLOCKARRAY>(jpeg->mem->alloc_small(jpeg, pool, sizeof(JBLOCKROW) * rows)),
        rows};
    for (std::size_t row = 0; row < rows; ++row) {
      placed->rows[row] = reinterpret_cast<JBLOCKROW>(room.data()) + row * blocks;
    }
    room = room.subspan(bytes);
    return reinterpret_cast<jvirt_barray_ptr>(placed);
  }

  static JBLOCKARRAY FindCoefficients(j_common_ptr jpeg, jvirt_barray_ptr array, JDIMENSION first,
                                      JDIMENSION count, boolean /*writable*/) {
    const auto* placed = reinterpret_cast<const Coefficients*>(array);
    if (first + count > placed->count) ERREXIT(jpeg, JERR_BAD_VIRTUAL_ACCESS);
    return placed->rows + first;
  }

  BlockReader reader_;
  ErrorTrap trap_;
  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = OnProgress};
  jpeg_source_mgr source_{
      .init_source = [](j_decompress_ptr) {},
      .fill_input_buffer = Refill,
      .skip_input_data = [](j_decompress_ptr jpeg, long count) { Self(jpeg).Take(count, nullptr); },
      .resync_to_restart = jpeg_resync_to_restart,
      .term_source = [](j_decompress_ptr) {}};

  std::vector<std::byte> segment_;
  std::optional<int> orientation_;
  bool has_scans_ = false;  // More than one.

  const DecodeOptions* options_ = nullptr;  // Null until Start.
  std::span<std::byte> workspace_;          // What is left of it.
  JDIMENSION first_column_ = 0;
  std::vector<JSAMPLE> inks_;  // A row of CMYK.
};

}  // namespace

std::unique_ptr<Decoder> MakeJpegDecoder(Store& file) {
  return std::make_unique<JpegDecoder>(file);
}

}  // namespace reaxis
