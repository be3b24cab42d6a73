// What the decoders of JPEG and PNG have in common.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/tensor/box.h"
#include "core/tensor/buffer.h"
#include "reaxis/io.h"

namespace reaxis {

struct ImageHeader {
  bool operator==(const ImageHeader&) const = default;
  Index rows() const { return stored.shape[0]; }
  Index columns() const { return stored.shape[1]; }
  Index row_bytes() const { return DataBytes(stored) / rows(); }

  TensorSpec stored;    // [h,w] or [h,w,c], before the orientation is applied.
  int orientation = 1;  // As EXIF numbers them.
  // What a progressive JPEG or an interlaced PNG keeps of the whole image.
  Index workspace = 0;
  Index library_memory = 0;  // A bound on what the library allocates for itself.
  Index work = 0;            // In the units of a plan's cost.
  bool skips_rows = false;   // Whether that is quicker than reading them.
};

struct DecodeOptions {
  Box wanted;  // Of the stored rows and columns. Other pixels may be left unwritten.
  BufferPool* pool = nullptr;
  std::function<absl::Status()> interrupt;  // Asked often. An error ends the decoding.
  // With several threads, `share_two` must start task(0) and then task(1), side by side if another
  // thread is free and `bytes` are worth waking it. `interrupt` is then asked on either.
  int threads = 1;
  std::function<absl::Status(Index bytes, absl::FunctionRef<void(Index)> task)> share_two;
};

// Call the functions in their order here, and none after an error.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  // Allocates little, whatever the header declares.
  virtual absl::StatusOr<ImageHeader> ReadHeader() = 0;

  // Both arguments must outlive the decoder.
  virtual absl::Status Start(const DecodeOptions& options, std::span<std::byte> workspace) = 0;

  // Passes over some of the next `unwanted` rows, and returns how many: from none to about `most`.
  virtual absl::StatusOr<Index> SkipRows(Index /*unwanted*/, Index /*most*/) { return 0; }
  virtual absl::Status ReadRow(std::byte* row) = 0;

  // Checks what follows the last row.
  virtual absl::Status Finish() = 0;
};

// Hands out a file front to back, and copies nothing of one that is in memory.
class BlockReader {
 public:
  static constexpr Index kBlockBytes = 128 << 10;

  // `format` is the name for the error of a file that ends too soon.
  BlockReader(Store& file, std::string_view format) : file_(file), format_(format) {}

  // At least one byte. They last until the next call.
  absl::StatusOr<std::span<const std::byte>> Next();

 private:
  Store& file_;
  const std::string_view format_;
  Index position_ = 0;
  std::vector<std::byte> block_;
};

// Whether a file starts as one.
bool IsJpeg(std::string_view head);
bool IsPng(std::string_view head);

// Goes by the file's first bytes, and names the formats of image that it does not take.
absl::StatusOr<std::unique_ptr<Decoder>> MakeDecoder(Store& file);
std::unique_ptr<Decoder> MakeJpegDecoder(Store& file);
std::unique_ptr<Decoder> MakePngDecoder(Store& file);

// Such as "a WebP image" for the start of a kind that is often met and is not read, or else empty.
std::string_view OtherImageKind(std::string_view head);

}  // namespace reaxis
