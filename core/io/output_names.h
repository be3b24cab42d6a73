// What files and folders that appear whole have in common: hidden names, and renaming into place.
#pragma once

#include <filesystem>
#include <mutex>
#include <set>
#include <string>

#include "absl/status/status.h"

namespace reaxis {

// Every change of a name happens under this lock.
struct Names {
  std::mutex mutex;
  std::set<std::string> hidden;
  bool committed = false;
};

Names& AllNames();

std::string FolderOf(const std::string& path);
std::string HiddenPathBeside(const std::string& path);

// An output that is a link replaces the file that the link names, which need not exist yet.
std::string FollowLinks(std::filesystem::path path);

// A rename cannot replace a mount point or the current folder, and would fail only after the work.
absl::Status CheckReplaceable(const std::string& path);

// Makes a rename survive a power cut. A failure is ignored, since the output is already in place.
void SyncFolder(const std::string& path);

}  // namespace reaxis
