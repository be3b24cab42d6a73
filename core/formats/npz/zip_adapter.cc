#include "core/formats/npz/zip_adapter.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/base/status.h"

namespace reaxis {

zip_stat_t ZipFactsOfSize(Index size) {
  zip_stat_t facts;
  zip_stat_init(&facts);
  facts.valid = ZIP_STAT_SIZE;
  facts.size = size;
  return facts;
}

ZipAdapter::ZipAdapter(Opener open, const zip_stat_t& facts, ProgressFunction progress)
    : open_(std::move(open)),
      facts_(facts),
      progress_(std::move(progress)),
      size_(static_cast<Index>((facts.valid & ZIP_STAT_COMP_SIZE) != 0 ? facts.comp_size
                                                                       : facts.size)) {}

ZipAdapter::ZipAdapter(ByteWriter& writer) : writer_(&writer), facts_(ZipFactsOfSize(0)) {}

absl::StatusOr<ZipArchive> ZipAdapter::OpenArchive(int flags) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = zip_source_function_create(Dispatch, this, &error);
  if (source != nullptr) {
    if (ZipArchive archive{zip_open_from_source(source, flags, &error)}) return archive;
    zip_source_free(source);
  }
  const std::string reason = zip_error_code_zip(&error) == ZIP_ER_NOZIP
                                 ? "it has no directory at its end"
                                 : zip_error_strerror(&error);
  zip_error_fini(&error);
  REAXIS_RETURN_IF_ERROR(status_);
  return Invalid("the zip archive is damaged or cut short: ", reason);
}

absl::StatusOr<Index> ZipAdapter::AddTo(zip_t* archive, const std::string& name) {
  zip_source_t* source = zip_source_function(archive, Dispatch, this);
  const Index index =
      source == nullptr ? -1 : zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index >= 0) return index;
  zip_source_free(source);
  return Invalid("cannot add ", Quoted(name), " to an npz file: ", zip_strerror(archive));
}

zip_int64_t ZipAdapter::Dispatch(void* self, void* data, zip_uint64_t length,
                                 zip_source_cmd_t command) {
  auto& source = *static_cast<ZipAdapter*>(self);
  const absl::StatusOr<Index> result = source.Handle(data, static_cast<Index>(length), command);
  if (result.ok()) return *result;
  source.status_.Update(result.status());
  zip_error_set(&source.error_, ZIP_ER_READ, EIO);
  return -1;
}

absl::StatusOr<Index> ZipAdapter::Seek(void* arguments, Index length) {
  // A bad offset is the archive's fault, which libzip reports itself.
  const Index offset = zip_source_seek_compute_offset(position_, size_, arguments, length, &error_);
  if (offset < 0) return -1;
  position_ = offset;
  return 0;
}

absl::StatusOr<Index> ZipAdapter::Handle(void* data, Index length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return writer_ != nullptr ? ZIP_SOURCE_SUPPORTS_WRITABLE : ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT:
      *static_cast<zip_stat_t*>(data) = facts_;
      return sizeof(zip_stat_t);
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&error_, data, length);
    case ZIP_SOURCE_OPEN:
      position_ = 0;
      if (open_) {
        REAXIS_ASSIGN_OR_RETURN(store_, open_());
      }
      return 0;
    case ZIP_SOURCE_READ: {
      const Index count = std::min(length, size_ - position_);
      if (count == 0) return 0;
      REAXIS_RETURN_IF_ERROR(
          store_->Read(position_, std::span(static_cast<std::byte*>(data), count)));
      position_ += count;
      if (progress_) progress_(static_cast<double>(position_) / static_cast<double>(size_));
      return count;
    }
    case ZIP_SOURCE_CLOSE:
      if (store_) REAXIS_RETURN_IF_ERROR(std::exchange(store_, nullptr)->Finish());
      return 0;
    case ZIP_SOURCE_WRITE:
      REAXIS_RETURN_IF_ERROR(
          writer_->WriteAt(position_, std::span(static_cast<const std::byte*>(data), length)));
      position_ += length;
      size_ = std::max(size_, position_);
      return length;
    case ZIP_SOURCE_SEEK:
    case ZIP_SOURCE_SEEK_WRITE:
      return Seek(data, length);
    case ZIP_SOURCE_TELL:
    case ZIP_SOURCE_TELL_WRITE:
      return position_;
    default:
      return 0;  // Beginning, committing and rolling back are the Output's business.
  }
}

}  // namespace reaxis
