#include "core/images/images.h"

#include <utility>

#include "core/base/status.h"
#include "core/images/pixel_stream.h"

namespace reaxis {
namespace {

// EXIF's orientations 5 to 8 store the columns of the upright image as rows.
bool IsTransposed(const ImageHeader& header) { return header.orientation > 4; }

}  // namespace

Image::Image(std::shared_ptr<Store> file, ImageHeader header, std::string label)
    : file_(std::move(file)), header_(std::move(header)), label_(std::move(label)) {}

absl::Status Image::Read(Index /*offset*/, std::span<std::byte> /*into*/) {
  return absl::InternalError(Cat(label_, ": only a run can read the pixels of an image"));
}

Indices Image::Strides() const {
  Indices strides = DenseStrides(header_.stored.shape, ElementSize(header_.stored.dtype));
  const int orientation = header_.orientation;
  if (orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7) {
    strides[0] = -strides[0];
  }
  if (orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8) {
    strides[1] = -strides[1];
  }
  if (IsTransposed(header_)) std::swap(strides[0], strides[1]);
  return strides;
}

Index Image::DecoderMemory() const {
  return BufferFootprint(header_.workspace) + BlockReader::kBlockBytes +
         MostDecoders(*file_, header_) * (header_.library_memory + header_.row_bytes());
}

std::shared_ptr<Store> Image::Decode(DecodeOptions options) const {
  return MakePixelStream(file_, header_, label_, std::move(options));
}

absl::StatusOr<Input> OpenImage(std::shared_ptr<Store> file, Index max_pixels, std::string label) {
  REAXIS_ASSIGN_OR_RETURN(const auto decoder, MakeDecoder(*file));
  REAXIS_ASSIGN_OR_RETURN(ImageHeader header, decoder->ReadHeader());
  TensorSpec spec = header.stored;
  if (IsTransposed(header)) std::swap(spec.shape[0], spec.shape[1]);
  if (const Index pixels = spec.shape[0] * spec.shape[1]; pixels > max_pixels) {
    return absl::ResourceExhaustedError(Cat("the image is ", spec.shape[1], " wide and ",
                                            spec.shape[0], " high, which is ", pixels,
                                            " pixels, and --max-pixels is ", max_pixels));
  }
  return Input{
      .spec = std::move(spec),
      .store = std::make_shared<Image>(std::move(file), std::move(header), std::move(label))};
}

std::vector<Input> AsEncoded(std::span<const Input> inputs) {
  std::vector<Input> sent(inputs.begin(), inputs.end());
  for (Input& input : sent) {
    const Image* image = Image::Of(input);
    if (image == nullptr) continue;
    input = {.name = input.name,
             .spec = {DType::kUint8, {image->file()->size()}},
             .store = image->file(),
             .encoding = Encoding::kImage};
  }
  return sent;
}

}  // namespace reaxis
