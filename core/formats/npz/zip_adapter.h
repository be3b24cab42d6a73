// Lets libzip read and write through our stores and writers.
#pragma once

#include <zip.h>

#include <memory>
#include <string_view>

#include "core/io/byte_writer.h"

namespace reaxis {

inline constexpr Index kMaxZipEntries = 65536;

struct ZipDeleter {
  void operator()(zip_t* archive) const { zip_discard(archive); }
  void operator()(zip_file_t* member) const { zip_fclose(member); }
};
using ZipArchive = std::unique_ptr<zip_t, ZipDeleter>;
using ZipMember = std::unique_ptr<zip_file_t, ZipDeleter>;

// The state behind one zip_source_t, which it must outlive: an archive to read, an archive to
// write, or a member to add.
class ZipAdapter {
 public:
  // Called when libzip starts to read. The store is finished and dropped when it stops.
  using Opener = std::function<absl::StatusOr<std::shared_ptr<Store>>()>;

  // `facts` must give the size of what `open` returns: comp_size if that is set, or else size.
  ZipAdapter(Opener open, const zip_stat_t& facts, ProgressFunction progress = {});
  explicit ZipAdapter(ByteWriter& writer);
  ZipAdapter(const ZipAdapter&) = delete;
  ZipAdapter& operator=(const ZipAdapter&) = delete;

  // Each hands libzip a new zip_source_t.
  absl::StatusOr<ZipArchive> OpenArchive(int flags);
  absl::StatusOr<Index> AddTo(zip_t* archive, const std::string& name);

  // Where the last read ended.
  Index position() const { return position_; }

  // The first error of a store or writer, which libzip can only report as a number.
  const absl::Status& status() const { return status_; }

 private:
  static zip_int64_t Dispatch(void* self, void* data, zip_uint64_t length,
                              zip_source_cmd_t command);
  absl::StatusOr<Index> Handle(void* data, Index length, zip_source_cmd_t command);
  absl::StatusOr<Index> Seek(void* arguments, Index length);

  Opener open_;
  std::shared_ptr<Store> store_;
  ByteWriter* writer_ = nullptr;
  zip_stat_t facts_ = {};
  ProgressFunction progress_;
  Index size_ = 0;
  Index position_ = 0;
  absl::Status status_;
  zip_error_t error_ = {};
};

// Facts that give only a size.
zip_stat_t ZipFactsOfSize(Index size);

}  // namespace reaxis
