// JPEG and PNG files as inputs. Opening one reads only its header. To the planner it is then a
// stream of rows, which each run decodes anew, and its orientation is only the strides of a view.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/images/decoder.h"
#include "reaxis/io.h"

namespace reaxis {

// The store of an image's pixels. It never changes, so many runs may share it if they may share
// its file.
class Image final : public Store {
 public:
  // Null unless the input came from OpenImage.
  static const Image* Of(const Input& input) {
    return dynamic_cast<const Image*>(input.store.get());
  }

  Image(std::shared_ptr<Store> file, ImageHeader header, std::string label);

  Access access() const override { return Access::kSequential; }
  Index size() const override { return DataBytes(header_.stored); }
  // Always fails, because the bytes mean nothing without the strides. A run calls Decode.
  absl::Status Read(Index offset, std::span<std::byte> into) override;

  const std::shared_ptr<Store>& file() const { return file_; }
  const ImageHeader& header() const { return header_; }
  const std::string& label() const { return label_; }

  // For each axis of the upright image, the bytes from one element of the stream to the next.
  Indices Strides() const;

  // What a store from Decode holds from its first Read until Finish.
  Index DecoderMemory() const;

  // The stored rows, for one run. Finish decodes what is left, so damage anywhere is an error.
  std::shared_ptr<Store> Decode(DecodeOptions options) const;

 private:
  const std::shared_ptr<Store> file_;
  const ImageHeader header_;
  const std::string label_;
};

// The pixels of a file, whose store must not be sequential. `label` starts the errors of decoding.
// More than `max_pixels` are RESOURCE_EXHAUSTED.
absl::StatusOr<Input> OpenImage(std::shared_ptr<Store> file, Index max_pixels, std::string label);

// The inputs, with each that came from OpenImage turned back into its file, to send to a server.
std::vector<Input> AsEncoded(std::span<const Input> inputs);

}  // namespace reaxis
