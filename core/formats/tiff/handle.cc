#include "core/formats/tiff/handle.h"

#include <algorithm>
#include <cstdio>
#include <functional>
#include <utility>

#include "core/base/status.h"

namespace reaxis {
namespace {

// A bound on any one table or text that a page's tags make the library allocate.
constexpr tmsize_t kLargestTiffTag = 64 << 20;

[[gnu::format(printf, 1, 0)]] std::string TiffMessage(const char* format, va_list values) {
  char text[200];
  std::vsnprintf(text, sizeof(text), format, values);
  return Printable(text, sizeof(text));
}

}  // namespace

absl::StatusOr<std::unique_ptr<TiffHandle>> TiffHandle::Open(Bytes bytes, const char* mode) {
  auto handle = std::make_unique<TiffHandle>(std::move(bytes));
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                             TIFFOpenOptionsFree);
  if (options == nullptr) return absl::ResourceExhaustedError("out of memory");
  TIFFOpenOptionsSetMaxSingleMemAlloc(options.get(), kLargestTiffTag);
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), OnError, handle.get());
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), OnWarning, handle.get());
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t self) -> toff_t {
    return static_cast<TiffHandle*>(self)->bytes_.size;
  };
  REAXIS_RETURN_IF_ERROR(handle->Call([&] {
    handle->tiff_ = TIFFClientOpenExt("TIFF", mode, handle.get(), Read, Write, Seek, close, size,
                                      nullptr, nullptr, options.get());
    return handle->tiff_ != nullptr;
  }));
  return handle;
}

absl::StatusOr<std::unique_ptr<TiffHandle>> TiffHandle::OpenToRead(Store& file) {
  // The letters leave long strips as they are, map nothing, and load offsets only on demand.
  return Open({file.size(), std::bind_front(&Store::Read, &file)}, "rcmO");
}

TiffHandle::~TiffHandle() {
  if (tiff_ != nullptr) TIFFClose(tiff_);
}

absl::Status TiffHandle::Call(const std::function<bool()>& calls) {
  read_past_end_ = false;
  error_.clear();
  warning_.clear();
  const bool succeeded = calls();
  REAXIS_RETURN_IF_ERROR(io_error_);
  if (succeeded) return absl::OkStatus();
  if (bytes_.write) return Invalid("cannot write the TIFF: ", error_);
  if (read_past_end_) {
    return Invalid("the TIFF is cut short: it ends after ", bytes_.size, " bytes");
  }
  return Invalid("the TIFF is damaged: ", error_.empty() ? warning_ : error_);
}

absl::Status TiffHandle::CallStrictly(const std::function<bool()>& calls) {
  return Call([&] { return calls() && error_.empty() && warning_.empty(); });
}

tmsize_t TiffHandle::Read(thandle_t handle, void* into, tmsize_t count) {
  TiffHandle& self = *static_cast<TiffHandle*>(handle);
  const toff_t size = self.bytes_.size;
  const tmsize_t there = std::min<toff_t>(count, size - std::min(self.position_, size));
  self.read_past_end_ |= there < count;
  if (there == 0) return 0;
  self.io_error_.Update(
      self.bytes_.read(self.position_, std::span(static_cast<std::byte*>(into), there)));
  self.position_ += there;
  return self.io_error_.ok() ? there : -1;
}

tmsize_t TiffHandle::Write(thandle_t handle, void* bytes, tmsize_t count) {
  TiffHandle& self = *static_cast<TiffHandle*>(handle);
  self.io_error_.Update(
      self.bytes_.write(self.position_, std::span(static_cast<const std::byte*>(bytes), count)));
  self.position_ += count;
  self.bytes_.size = std::max<Index>(self.bytes_.size, self.position_);
  return self.io_error_.ok() ? count : -1;
}

toff_t TiffHandle::Seek(thandle_t handle, toff_t offset, int whence) {
  TiffHandle& self = *static_cast<TiffHandle*>(handle);
  if (whence == SEEK_CUR) offset += self.position_;
  if (whence == SEEK_END) offset += self.bytes_.size;
  return self.position_ = offset;
}

[[gnu::format(printf, 4, 0)]] int TiffHandle::OnError(TIFF*, void* handle, const char*,
                                                      const char* format, va_list values) {
  std::string& error = static_cast<TiffHandle*>(handle)->error_;
  if (error.empty()) error = TiffMessage(format, values);
  return 1;
}

[[gnu::format(printf, 4, 0)]] int TiffHandle::OnWarning(TIFF*, void* handle, const char*,
                                                        const char* format, va_list values) {
  // Old writers do these things, which change no sample.
  for (const char* harmless : {"Old-style LZW", "exceeds expected dimensions", "with EOI code"}) {
    if (std::string_view(format).find(harmless) != std::string_view::npos) return 1;
  }
  std::string& warning = static_cast<TiffHandle*>(handle)->warning_;
  if (warning.empty()) warning = TiffMessage(format, values);
  return 1;
}

}  // namespace reaxis
