// The stores of an HDF5 file's datasets.
#pragma once

#include <memory>
#include <string>

#include "core/formats/hdf5/helper.h"
#include "reaxis/io.h"

namespace reaxis::hdf5 {

// A file that is being read.
struct Source {
  // Sends one of the messages about a file to read, with the fields that follow its number and
  // size.
  template <typename... Fields>
  absl::StatusOr<Message> Ask(Services services, Verb verb, const Fields&... fields) const {
    services.read = std::bind_front(&Source::ReadAt, this);
    return helper->Call(Message(verb, number, bytes->size(), fields...), services);
  }

  // Any thread may call, for that is safe with a file and with a spool that is no longer written.
  absl::Status ReadAt(Index address, std::span<std::byte> into) const;

  std::shared_ptr<Helper> helper;
  std::shared_ptr<Store> bytes;
  Index number = 0;
  std::string name;  // For messages.
};

// Stands in StoredMember::bytes for a dataset that libhdf5 can copy to another file as it is.
class CopyableDataset final : public Store {
 public:
  CopyableDataset(std::shared_ptr<const Source> source, std::string path, Index size)
      : source_(std::move(source)), path_(std::move(path)), size_(size) {}

  // `target` serves the file being written.
  absl::Status CopyTo(const Services& target, const Entry& copy) const;

  Access access() const override { return Access::kRandom; }
  Index size() const override { return size_; }
  absl::Status Read(Index /*offset*/, std::span<std::byte> /*into*/) override {
    return absl::InternalError("only libhdf5 can copy this dataset");
  }

 private:
  std::shared_ptr<const Source> source_;
  std::string path_;
  Index size_;
};

// Fails for a dataset that cannot be read.
absl::StatusOr<Input> OpenDataset(const std::shared_ptr<const Source>& source, const Entry& entry);

}  // namespace reaxis::hdf5
