#include "core/io/stores.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/io/pipe.h"

namespace reaxis {
namespace {

// Which file this is, and which contents as far as the file system tells.
struct FileVersion {
  dev_t device;
  ino_t inode;
  Index size;
  Index modified_seconds;
  Index modified_nanoseconds;

  bool operator==(const FileVersion&) const = default;
};

absl::StatusOr<FileVersion> VersionOf(const File& file) {
  struct stat facts = {};
  if (::fstat(file.descriptor(), &facts) != 0) return SystemError(file.name(), errno);
  return FileVersion{facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtim.tv_sec,
                     facts.st_mtim.tv_nsec};
}

// Descriptors are handed out lowest first, so a high one means that few are left.
bool DescriptorsAreScarce(const File& newest) {
  rlimit limit = {};
  return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
         static_cast<rlim_t>(newest.descriptor()) > limit.rlim_cur / 2;
}

class FileStore final : public Store {
 public:
  FileStore(File file, std::string path, FileVersion version)
      : path_(std::move(path)), version_(version) {
    if (path_.empty() || !DescriptorsAreScarce(file)) held_ = std::move(file);
  }

  Access access() const override { return Access::kRandom; }
  Index size() const override { return version_.size; }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    if (!held_) {
      REAXIS_ASSIGN_OR_RETURN(const File file, Reopen());
      return file.ReadAt(offset, into);
    }
    absl::Status status = held_->ReadAt(offset, into);
    if (!status.ok()) REAXIS_RETURN_IF_ERROR(CheckUnchanged(*held_));
    return status;
  }

  void Prefetch(Index offset, Index size) override {
    if (held_) held_->Prefetch(offset, size);
  }

  absl::Status Finish() override { return held_ ? CheckUnchanged(*held_) : Reopen().status(); }

 private:
  absl::StatusOr<File> Reopen() const {
    REAXIS_ASSIGN_OR_RETURN(File file, File::Open(path_, O_RDONLY));
    REAXIS_RETURN_IF_ERROR(CheckUnchanged(file));
    return file;
  }

  absl::Status CheckUnchanged(const File& file) const {
    REAXIS_ASSIGN_OR_RETURN(const FileVersion now, VersionOf(file));
    if (now == version_) return absl::OkStatus();
    return absl::AbortedError(
        Cat(file.name(), " changed while it was being read",
            now.size == size() ? "" : Cat(", from ", size(), " to ", now.size, " bytes")));
  }

  std::optional<File> held_;
  std::string path_;
  FileVersion version_;
};

class PipeStore final : public Store {
 public:
  PipeStore(File pipe, std::string head, Index size)
      : pipe_(std::move(pipe)), head_(std::move(head)), size_(size) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    REAXIS_CHECK(offset >= position_);
    REAXIS_RETURN_IF_ERROR(SkipTo(offset));
    return Take(into);
  }

  absl::Status Finish() override {
    REAXIS_RETURN_IF_ERROR(SkipTo(size_));
    std::byte surplus{};
    REAXIS_ASSIGN_OR_RETURN(const Index count, ReadPipe(pipe_, {&surplus, 1}));
    if (count == 0 && std::ssize(head_) <= size_) return absl::OkStatus();
    return Invalid(pipe_.name(), " goes on past the ", size_, " bytes that its shape calls for");
  }

 private:
  absl::Status SkipTo(Index offset) {
    constexpr Index kStride = 1 << 18;
    std::string skipped;
    while (position_ < offset) {
      skipped.resize(std::min(kStride, offset - position_));
      REAXIS_RETURN_IF_ERROR(Take(AsWritableBytes(skipped)));
    }
    return absl::OkStatus();
  }

  absl::Status Take(std::span<std::byte> into) {
    if (position_ < std::ssize(head_)) {
      const Index count = std::min(std::ssize(into), std::ssize(head_) - position_);
      std::ranges::copy(AsBytes(head_).subspan(position_, count), into.begin());
      into = into.subspan(count);
      position_ += count;
    }
    REAXIS_ASSIGN_OR_RETURN(const Index count, ReadPipe(pipe_, into));
    position_ += count;
    if (count == std::ssize(into)) return absl::OkStatus();
    return Invalid(pipe_.name(), " is cut short: it ends after ", position_,
                   " bytes, and its shape calls for ", size_);
  }

  File pipe_;
  std::string head_;
  Index size_;
  Index position_ = 0;
};

class Window final : public Store {
 public:
  Window(std::shared_ptr<Store> whole, Index offset, Index size)
      : whole_(std::move(whole)), offset_(offset), size_(size) {}

  Access access() const override {
    return whole_->access() == Access::kSequential ? Access::kSequential : Access::kRandom;
  }
  Index size() const override { return size_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override {
    REAXIS_CHECK(offset >= 0 && std::ssize(into) <= size_ - offset);
    return whole_->Read(offset_ + offset, into);
  }
  void Prefetch(Index offset, Index size) override { whole_->Prefetch(offset_ + offset, size); }

  absl::Status Finish() override { return whole_->Finish(); }

 private:
  std::shared_ptr<Store> whole_;
  Index offset_;
  Index size_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Store>> MakeFileStore(File file, std::string path) {
  REAXIS_ASSIGN_OR_RETURN(const FileVersion version, VersionOf(file));
  return std::make_shared<FileStore>(std::move(file), std::move(path), version);
}

std::shared_ptr<Store> MakePipeStore(File pipe, std::string head, Index size) {
  return std::make_shared<PipeStore>(std::move(pipe), std::move(head), size);
}

std::shared_ptr<Store> MakeWindow(std::shared_ptr<Store> whole, Index offset, Index size) {
  REAXIS_CHECK(offset >= 0 && size >= 0 && size <= whole->size() - offset);
  return std::make_shared<Window>(std::move(whole), offset, size);
}

absl::StatusOr<std::string> ReadHead(Store& store, Index most) {
  std::string head(std::min(most, store.size()), '\0');
  REAXIS_RETURN_IF_ERROR(store.Read(0, AsWritableBytes(head)));
  return head;
}

}  // namespace reaxis
