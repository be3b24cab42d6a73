#include "core/io/file_or_pipe.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <utility>

#include "core/base/status.h"
#include "core/io/pipe.h"
#include "core/io/stores.h"

namespace reaxis {
namespace {

// A file under /proc claims to be empty, and a shell may have read the start of standard input.
// Both are read as pipes.
bool IsWholeRegularFile(const File& file) {
  struct stat facts = {};
  return ::fstat(file.descriptor(), &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0 &&
         ::lseek(file.descriptor(), 0, SEEK_CUR) == 0;
}

}  // namespace

absl::StatusOr<FileOrPipe> FileOrPipe::Open(const std::string& path, SpoolSpace& space) {
  const bool standard = path == "-";
  REAXIS_ASSIGN_OR_RETURN(File file, standard ? DuplicateStream(STDIN_FILENO, InputName(path))
                                              : File::Open(path, O_RDONLY));
  if (IsWholeRegularFile(file)) {
    const std::string name = standard ? "" : path;
    REAXIS_ASSIGN_OR_RETURN(auto store, MakeFileStore(std::move(file), name));
    REAXIS_ASSIGN_OR_RETURN(FileOrPipe input, FromStore(std::move(store), space));
    input.path_ = name;
    return input;
  }
  FileOrPipe input(space);
  input.head_.resize(kHeadBytes);
  REAXIS_ASSIGN_OR_RETURN(const Index count, ReadPipe(file, AsWritableBytes(input.head_)));
  input.head_.resize(count);
  input.pipe_ = std::move(file);
  return input;
}

absl::StatusOr<FileOrPipe> FileOrPipe::FromStore(std::shared_ptr<Store> store, SpoolSpace& space) {
  FileOrPipe input(space);
  REAXIS_ASSIGN_OR_RETURN(input.head_, ReadHead(*store, kHeadBytes));
  input.store_ = std::move(store);
  return input;
}

std::string FileOrPipe::name() const { return InputName(path_.empty() ? "-" : path_); }

absl::StatusOr<std::shared_ptr<Store>> FileOrPipe::Whole() {
  if (store_) return store_;
  auto spool = std::make_shared<Spool>(*space_);
  REAXIS_RETURN_IF_ERROR(spool->Append(AsBytes(head_)));
  // A short read means that the input has ended. Reading a terminal again would wait for more.
  for (std::string block = head_; std::ssize(block) == kHeadBytes;) {
    REAXIS_ASSIGN_OR_RETURN(const Index count, ReadPipe(*pipe_, AsWritableBytes(block)));
    block.resize(count);
    REAXIS_RETURN_IF_ERROR(spool->Append(AsBytes(block)));
  }
  pipe_.reset();
  store_ = std::move(spool);
  return store_;
}

absl::StatusOr<std::shared_ptr<Store>> FileOrPipe::Stream(Index size) {
  if (store_ || std::ssize(head_) < kHeadBytes) return Whole();
  return MakePipeStore(*std::exchange(pipe_, std::nullopt), head_, size);
}

std::string InputName(std::string_view path) {
  return path == "-" ? "standard input" : PrintablePath(path);
}

}  // namespace reaxis
