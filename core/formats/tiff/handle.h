// libtiff on our own files, with its errors as statuses.
#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "reaxis/io.h"

namespace reaxis {

// For one thread at a time.
class TiffHandle {
 public:
  struct Bytes {
    Index size = 0;
    std::function<absl::Status(Index offset, std::span<std::byte> into)> read;
    std::function<absl::Status(Index offset, std::span<const std::byte> bytes)> write;
  };

  // `mode` is as for TIFFOpen.
  static absl::StatusOr<std::unique_ptr<TiffHandle>> Open(Bytes bytes, const char* mode);
  // At the first page. `file` must outlive the handle.
  static absl::StatusOr<std::unique_ptr<TiffHandle>> OpenToRead(Store& file);

  explicit TiffHandle(Bytes bytes) : bytes_(std::move(bytes)) {}
  TiffHandle(const TiffHandle&) = delete;
  TiffHandle& operator=(const TiffHandle&) = delete;
  ~TiffHandle();

  TIFF* get() const { return tiff_; }

  // Runs calls of the library, and gives the cause if they return false.
  absl::Status Call(const std::function<bool()>& calls);
  // The same for decoding, where the library merely warns of most damage.
  absl::Status CallStrictly(const std::function<bool()>& calls);

 private:
  static tmsize_t Read(thandle_t handle, void* into, tmsize_t count);
  static tmsize_t Write(thandle_t handle, void* bytes, tmsize_t count);
  static toff_t Seek(thandle_t handle, toff_t offset, int whence);
  static int OnError(TIFF*, void* handle, const char*, const char* format, va_list values);
  static int OnWarning(TIFF*, void* handle, const char*, const char* format, va_list values);

  Bytes bytes_;
  TIFF* tiff_ = nullptr;
  toff_t position_ = 0;
  // What went wrong first within the present Call.
  absl::Status io_error_;
  bool read_past_end_ = false;
  std::string error_;
  std::string warning_;
};

}  // namespace reaxis
