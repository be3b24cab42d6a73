#include "core/images/pixel_stream.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace reaxis {
namespace {

class PixelStream final : public Store {
 public:
  PixelStream(std::shared_ptr<Store> file, ImageHeader header, std::string label,
              DecodeOptions options)
      : file_(std::move(file)),
        header_(std::move(header)),
        label_(std::move(label)),
        options_(std::move(options)) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return DataBytes(header_.stored); }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    return Labelled(ReadRows(offset, into));
  }
  absl::Status Finish() override { return Labelled(DecodeTheRest()); }

 private:
  // An interruption is no fault of the image.
  absl::Status Labelled(const absl::Status& status) const {
    return absl::IsInvalidArgument(status) ? WithContext(label_, status) : status;
  }

  absl::Status ReadRows(Index offset, std::span<std::byte> into) {
    const Index row_bytes = header_.row_bytes();
    const Index first_wanted = options_.wanted.origin[0];
    while (!into.empty()) {
      const Index row = offset / row_bytes;
      const Index length = std::min(std::ssize(into), row_bytes - offset % row_bytes);
      if (row >= first_wanted && row < first_wanted + options_.wanted.extents[0]) {
        const bool is_whole = length == row_bytes;
        if (row >= next_row_) {
          REAXIS_RETURN_IF_ERROR(AdvanceTo(row));
          REAXIS_RETURN_IF_ERROR(ReadRow(is_whole ? into.data() : row_.data()));
        }
        if (!is_whole) std::memcpy(into.data(), &row_[offset % row_bytes], length);
      }
      offset += length;
      into = into.subspan(length);
    }
    return absl::OkStatus();
  }

  absl::Status DecodeTheRest() {
    REAXIS_RETURN_IF_ERROR(AdvanceTo(header_.rows()));
    REAXIS_RETURN_IF_ERROR(decoder_->Finish());
    decoder_.reset();
    workspace_ = {};
    row_ = std::vector<std::byte>();
    return file_->Finish();
  }

  absl::Status Start() {
    REAXIS_ASSIGN_OR_RETURN(decoder_, MakeDecoder(*file_));
    REAXIS_ASSIGN_OR_RETURN(const ImageHeader now, decoder_->ReadHeader());
    if (now != header_) return absl::AbortedError(Cat(label_, " changed while it was being read"));
    REAXIS_ASSIGN_OR_RETURN(workspace_, options_.pool->Allocate(header_.workspace));
    row_.resize(header_.row_bytes());
    return decoder_->Start(options_, workspace_.bytes);
  }

  absl::Status AdvanceTo(Index row) {
    // So many rows take milliseconds, which is soon enough to notice an interruption.
    constexpr Index kLongestSkip = 512;
    if (decoder_ == nullptr) REAXIS_RETURN_IF_ERROR(Start());
    while (next_row_ < row) {
      REAXIS_ASSIGN_OR_RETURN(const Index skipped,
                              decoder_->SkipRows(std::min(row - next_row_, kLongestSkip)));
      next_row_ += skipped;
      REAXIS_RETURN_IF_ERROR(skipped > 0 ? options_.interrupt() : ReadRow(row_.data()));
    }
    return absl::OkStatus();
  }

  absl::Status ReadRow(std::byte* into) {
    REAXIS_RETURN_IF_ERROR(options_.interrupt());
    ++next_row_;
    return decoder_->ReadRow(into);
  }

  const std::shared_ptr<Store> file_;
  const ImageHeader header_;
  const std::string label_;
  const DecodeOptions options_;
  Buffer workspace_;
  std::unique_ptr<Decoder> decoder_;
  Index next_row_ = 0;
  std::vector<std::byte> row_;  // The last row that was read in part, or not at all.
};

}  // namespace

std::shared_ptr<Store> MakePixelStream(std::shared_ptr<Store> file, ImageHeader header,
                                       std::string label, DecodeOptions options) {
  return std::make_shared<PixelStream>(std::move(file), std::move(header), std::move(label),
                                       std::move(options));
}

}  // namespace reaxis
