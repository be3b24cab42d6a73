// Outputs that appear whole or not at all. A file is written with no name, synced, and then
// linked and renamed into place. Where the file system lacks O_TMPFILE it has a hidden name
// meanwhile.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/io/byte_writer.h"
#include "core/io/file.h"
#include "core/io/spool.h"
#include "core/io/writeback.h"

namespace reaxis {

// Dropping one that is not committed leaves nothing behind, and an older file as it was.
class Output final : public ByteWriter {
 public:
  // "-" is standard output. That, a pipe and a device are written directly.
  static absl::StatusOr<std::unique_ptr<Output>> Create(const std::string& path);
  static bool IsStream(const std::string& path);

  ~Output() override;

  bool is_terminal() const;
  bool seekable() const override { return !path_.empty(); }

  // Claims the room, so that a full disk shows at once and scattered writes stay contiguous.
  absl::Status Reserve(Index size);

  absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) override;
  // Reads back what was written, unless it is a stream.
  absl::Status ReadAt(Index offset, std::span<std::byte> into) const {
    return file_.ReadAt(offset, into);
  }
  // On a stream, the first text waits for the next write or the commit. A run that is refused at
  // its start then leaves no header in a pipe.
  absl::Status Append(std::string_view text);

  absl::Status Commit();

 private:
  friend class OutputFolder;

  explicit Output(File file) : file_(std::move(file)) {}

  // A file without a name, on the file system of `path`.
  static absl::StatusOr<std::unique_ptr<Output>> CreateBeside(const std::string& path,
                                                              std::string shown_name);
  absl::Status MoveTo(const std::string& path);

  File file_;
  std::string path_;         // Where the file will appear. Empty for a stream.
  std::string hidden_path_;  // Empty while the file has no name.
  Index end_ = 0;
  std::string held_back_;
  Writeback writeback_{file_};
};

// Reads back what went to a writer.
using ReadBack = std::function<absl::Status(Index offset, std::span<std::byte> into)>;

// For a library that goes back to what it has written. `write` gets a seekable writer: the output,
// or where that is a stream, a spool that is copied to it at the end.
absl::Status WriteSeekably(Output& output, SpoolSpace& space,
                           absl::FunctionRef<absl::Status(ByteWriter&, const ReadBack&)> write);

// A new folder of files.
class OutputFolder {
 public:
  // Fails if `path` is anything but missing or an empty folder.
  static absl::StatusOr<OutputFolder> Create(const std::string& path);

  // `name` must be a plain file name. The folder keeps the output, and commits it.
  absl::StatusOr<Output*> Add(const std::string& name);

  absl::Status Commit();

 private:
  std::string path_;
  std::vector<std::pair<std::string, std::unique_ptr<Output>>> files_;
};

// For a process that is about to exit from another thread than the one that writes. Removes every
// hidden name and blocks all later commits. Does nothing and returns false if an output has
// already been committed.
bool AbandonOutputs();

}  // namespace reaxis
