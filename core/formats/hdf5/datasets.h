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
  absl::StatusOr<Message> Ask(std::function<void(Entry)> take, Verb verb,
                              const Fields&... fields) const {
    const auto read = [this](Index address, std::span<std::byte> into) {
      return ReadAt(address, into);
    };
    return helper->Call(Message(verb, number, bytes->size(), fields...),
                        {.read = read, .take = std::move(take)});
  }

  // Any thread may call, for that is safe with a file and with a spool that is no longer written.
  absl::Status ReadAt(Index address, std::span<std::byte> into) const;

  std::shared_ptr<Helper> helper;
  std::shared_ptr<Store> bytes;
  Index number = 0;
  std::string name;  // For messages.
};

// Fails for a dataset that cannot be read.
absl::StatusOr<Input> OpenDataset(const std::shared_ptr<const Source>& source, const Entry& entry);

}  // namespace reaxis::hdf5
