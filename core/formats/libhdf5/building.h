// Makes the structure of a new file, and finds room in it for data that reaxis then writes.
#pragma once

#include <string>
#include <vector>

#include "core/formats/hdf5/protocol.h"
#include "core/formats/libhdf5/handle.h"
#include "core/formats/libhdf5/scales.h"

namespace reaxis::hdf5 {

class Builder {
 public:
  explicit Builder(Handle file) : file_(std::move(file)) {}

  // Gives the address of a contiguous dataset, and otherwise -1.
  absl::StatusOr<Index> Add(Entry entry);

  // Copies a dataset of `input` as it is stored. The entry has its new path and its labels.
  absl::Status Copy(hid_t input, const std::string& from, const Entry& entry);

  // Gives the address of a new chunk.
  absl::StatusOr<Index> Place(const std::string& path, const Indices& origin, std::size_t size);

  // Gives the size of the file.
  absl::StatusOr<Index> Close();

 private:
  // Makes the groups on the way to `path` that are missing.
  absl::Status AddGroups(const std::string& path);
  // Writes the attributes now, and the axis names at the end, when all the scales are there.
  absl::Status Label(hid_t object, const Entry& entry);

  Handle file_;
  std::vector<NamedAxes> named_;
  // The dataset that got the last chunk.
  std::string open_path_;
  Handle open_;
};

}  // namespace reaxis::hdf5
