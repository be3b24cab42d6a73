// A folder of any number of files and folders that appears whole or not at all. It is built under a
// hidden name, synced, and then exchanged with whatever had its own.
#pragma once

#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "core/io/file.h"
#include "core/io/folder_sync.h"

namespace reaxis {

// Dropping one that is not committed leaves nothing behind, and an older folder as it was. What a
// killed process leaves is removed when the same output is next created. Many threads may add
// files at once.
class OutputTree {
 public:
  // Says whether a folder that is not empty may be replaced, and if not, why.
  using Check = absl::Status (*)(const std::string& path);

  static absl::StatusOr<std::unique_ptr<OutputTree>> Create(const std::string& path,
                                                            Check may_replace);
  ~OutputTree();

  // Gives `edit` a file to read and write, and its size. The file and its folders are made if need
  // be. `name` is a path within the tree, and the caller sees to it that it has no "..".
  absl::Status Edit(const std::string& name,
                    absl::FunctionRef<absl::Status(const File& file, Index size)> edit);

  // Writes a whole file.
  absl::Status Add(const std::string& name, std::span<const std::byte> bytes);

  // False only if there is surely no such file.
  bool Has(const std::string& name) const;

  absl::Status Commit();

 private:
  OutputTree(std::string path, std::string shown, std::string hidden, File folder, Check check)
      : path_(std::move(path)),
        shown_(std::move(shown)),
        hidden_(std::move(hidden)),
        folder_(std::move(folder)),
        may_replace_(check) {}

  absl::StatusOr<File> Open(const std::string& name);

  std::string path_;
  std::string shown_;
  std::string hidden_;
  File folder_;  // Its lock shows other processes that the hidden folder is in use.
  Check may_replace_;
  FolderSync sync_{folder_};
};

}  // namespace reaxis
