#include "core/images/pixel_stream.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace reaxis {
namespace {

// In the whole process, since all of them use the same cores.
std::atomic<int> open_pixel_streams = 0;

// A decoder, and how far it has come.
class RowCursor {
 public:
  RowCursor(Store& file, const ImageHeader& header, const DecodeOptions& options)
      : file_(file), header_(header), options_(options) {}

  // Reads whole rows from `first` on, which must not lie before a row that has been read.
  absl::Status Read(Index first, std::span<std::byte> into) {
    REAXIS_RETURN_IF_ERROR(AdvanceTo(first));
    for (; !into.empty(); into = into.subspan(row_.size())) {
      REAXIS_RETURN_IF_ERROR(ReadRow(into.data()));
    }
    return absl::OkStatus();
  }

  // Keeps the row, so it may be asked for again until the next is.
  absl::StatusOr<std::span<const std::byte>> Hold(Index row) {
    if (row >= next_row_) {
      REAXIS_RETURN_IF_ERROR(AdvanceTo(row));
      REAXIS_RETURN_IF_ERROR(ReadRow(row_.data()));
    }
    return row_;
  }

  absl::Status Finish() {
    REAXIS_RETURN_IF_ERROR(AdvanceTo(header_.rows()));
    return decoder_->Finish();
  }

 private:
  absl::Status Start() {
    REAXIS_ASSIGN_OR_RETURN(decoder_, MakeDecoder(file_));
    REAXIS_ASSIGN_OR_RETURN(const ImageHeader now, decoder_->ReadHeader());
    if (now != header_) return absl::AbortedError("it changed while it was being read");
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
                              decoder_->SkipRows(row - next_row_, kLongestSkip));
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

  Store& file_;
  const ImageHeader& header_;
  const DecodeOptions& options_;
  Buffer workspace_;
  std::unique_ptr<Decoder> decoder_;
  Index next_row_ = 0;
  std::vector<std::byte> row_;  // The last row that was held or passed over.
};

class PixelStream final : public Store {
 public:
  PixelStream(std::shared_ptr<Store> file, ImageHeader header, std::string label,
              DecodeOptions options)
      : file_(std::move(file)),
        header_(std::move(header)),
        label_(std::move(label)),
        options_(std::move(options)) {
    ++open_pixel_streams;
  }
  PixelStream(const PixelStream&) = delete;
  PixelStream& operator=(const PixelStream&) = delete;
  ~PixelStream() override { --open_pixel_streams; }

  Access access() const override { return Access::kSequential; }
  Index size() const override { return DataBytes(header_.stored); }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    const Index row_bytes = header_.row_bytes();
    const Index first_wanted = options_.wanted.origin[0] * row_bytes;
    const Index end =
        std::min(offset + std::ssize(into), first_wanted + options_.wanted.extents[0] * row_bytes);
    for (Index at = std::max(offset, first_wanted); at < end;) {
      const Index in_row = at % row_bytes;
      const Index whole = in_row == 0 ? (end - at) / row_bytes * row_bytes : 0;
      const Index length = whole > 0 ? whole : std::min(end - at, row_bytes - in_row);
      const std::span<std::byte> part = into.subspan(at - offset, length);
      REAXIS_RETURN_IF_ERROR(Labelled(whole > 0 ? ReadRows(at / row_bytes, part)
                                                : ReadPartOfRow(at / row_bytes, in_row, part)));
      at += length;
    }
    return absl::OkStatus();
  }

  absl::Status Finish() override {
    behind_.reset();
    const absl::Status status = std::exchange(ahead_, nullptr)->Finish();
    return status.ok() ? file_->Finish() : Labelled(status);
  }

 private:
  std::unique_ptr<RowCursor> MakeCursor() const {
    return std::make_unique<RowCursor>(*file_, header_, options_);
  }

  // An interruption is no fault of the image.
  absl::Status Labelled(const absl::Status& status) const {
    const bool is_of_image = absl::IsInvalidArgument(status) || absl::IsAborted(status);
    return is_of_image ? WithContext(label_, status) : status;
  }

  absl::Status ReadPartOfRow(Index row, Index first, std::span<std::byte> into) {
    REAXIS_ASSIGN_OR_RETURN(const std::span<const std::byte> held, ahead_->Hold(row));
    std::memcpy(into.data(), &held[first], into.size());
    return absl::OkStatus();
  }

  // A second decoder can take the last rows, though it must first skip the others. That is work
  // done twice, so it is done only while cores are idle.
  absl::Status ReadRows(Index first, std::span<std::byte> into) {
    constexpr Index kFewestSharedRows = 128;
    const Index rows = std::ssize(into) / header_.row_bytes();
    if (rows < kFewestSharedRows || MostDecoders(*file_, header_) < 2 ||
        2 * open_pixel_streams > options_.threads) {
      return ahead_->Read(first, into);
    }
    // Skipping a row of a photo takes about half as long as decoding it.
    const Index upper_rows = rows * 7 / 10;
    const Index upper_bytes = upper_rows * header_.row_bytes();
    absl::Status upper;
    absl::Status lower;
    std::atomic<bool> upper_is_read = false;
    bool overtakes = false;
    REAXIS_RETURN_IF_ERROR(options_.share_two(std::ssize(into), [&](Index task) {
      if (task == 0) {
        upper = ahead_->Read(first, into.first(upper_bytes));
        upper_is_read = true;
        return;
      }
      overtakes = !upper_is_read;
      if (!overtakes && !upper.ok()) return;
      if (overtakes && behind_ == nullptr) behind_ = MakeCursor();
      lower = (overtakes ? behind_ : ahead_)->Read(first + upper_rows, into.subspan(upper_bytes));
    }));
    if (overtakes) std::swap(ahead_, behind_);
    return upper.ok() ? lower : upper;
  }

  const std::shared_ptr<Store> file_;
  const ImageHeader header_;
  const std::string label_;
  const DecodeOptions options_;
  std::unique_ptr<RowCursor> ahead_ = MakeCursor();
  std::unique_ptr<RowCursor> behind_;
};

}  // namespace

int MostDecoders(const Store& file, const ImageHeader& header) {
  return header.skips_rows && file.access() == Access::kMemory ? 2 : 1;
}

std::shared_ptr<Store> MakePixelStream(std::shared_ptr<Store> file, ImageHeader header,
                                       std::string label, DecodeOptions options) {
  return std::make_shared<PixelStream>(std::move(file), std::move(header), std::move(label),
                                       std::move(options));
}

}  // namespace reaxis
