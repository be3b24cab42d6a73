// Opens any bytes as an image and decodes them three times: whole, only a part in odd pieces, and
// with two decoders. All must come to the same verdict and the same pixels.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/status.h"
#include "core/images/exif.h"
#include "core/images/images.h"
#include "core/io/memory.h"

namespace reaxis {
namespace {

bool Succeeded(const absl::Status& status) {
  REAXIS_CHECK(status.ok() || absl::IsInvalidArgument(status) || absl::IsResourceExhausted(status));
  const std::string_view message = FromAbsl(status.message());
  REAXIS_CHECK(Printable(message, std::string::npos) == message);
  return status.ok();
}

// To the stream, this is a second thread that finishes first.
absl::Status RunBackwards(Index /*bytes*/, absl::FunctionRef<void(Index)> task) {
  task(1);
  task(0);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::byte>> DecodeInPieces(const Image& image, const Box& wanted,
                                                      Index piece, int threads = 1) {
  BufferPool pool(0);
  const auto stream =
      image.Decode({wanted, &pool, [] { return absl::OkStatus(); }, threads, RunBackwards});
  std::vector<std::byte> pixels(image.size());
  for (Index offset = 0; offset < image.size(); offset += piece) {
    const Index length = std::min(piece, image.size() - offset);
    REAXIS_RETURN_IF_ERROR(stream->Read(offset, std::span(pixels).subspan(offset, length)));
  }
  REAXIS_RETURN_IF_ERROR(stream->Finish());
  return pixels;
}

void FuzzImage(std::span<const std::byte> bytes) {
  const int orientation = ExifOrientation(bytes).value_or(1);
  REAXIS_CHECK(orientation >= 1 && orientation <= 8);
  const auto input = OpenImage(std::make_shared<MemoryStore>(SharedBytes{bytes}), 1 << 16, "image");
  if (!Succeeded(input.status())) return;
  const Image& image = *Image::Of(*input);
  const ImageHeader& header = image.header();
  const Index top = std::ssize(bytes) % header.rows();
  const Index left = std::ssize(bytes) * 7 % header.columns();
  const Box part{{top, left},
                 {CeilDiv(header.rows() - top, 3), CeilDiv(header.columns() - left, 3)}};
  const Box all = Box::Whole({header.rows(), header.columns()});
  const auto whole = DecodeInPieces(image, all, image.size());
  const auto shared = DecodeInPieces(image, all, image.size() / 3 + 1, /*threads=*/2);
  REAXIS_CHECK(Succeeded(whole.status()) == Succeeded(shared.status()));
  REAXIS_CHECK(!whole.ok() || *whole == *shared);
  const auto some = DecodeInPieces(image, part, 1 + std::ssize(bytes) % 500);
  REAXIS_CHECK(Succeeded(whole.status()) == Succeeded(some.status()));
  const Index pixel_bytes = header.row_bytes() / header.columns();
  for (Index row = top; whole.ok() && row < top + part.extents[0]; ++row) {
    const Index first = row * header.row_bytes() + left * pixel_bytes;
    REAXIS_CHECK(
        std::ranges::equal(std::span(*whole).subspan(first, part.extents[1] * pixel_bytes),
                           std::span(*some).subspan(first, part.extents[1] * pixel_bytes)));
  }
}

}  // namespace
}  // namespace reaxis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::FuzzImage(std::as_bytes(std::span(data, size)));
  return 0;
}
