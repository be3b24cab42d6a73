#include "core/formats/hdf5/target.h"

#include <algorithm>

#include "core/base/status.h"

namespace reaxis::hdf5 {

absl::Status Target::WriteAt(Index offset, std::span<const std::byte> bytes) {
  end_ = std::max(end_, offset + std::ssize(bytes));
  return writer_.WriteAt(offset, bytes);
}

Services Target::services() {
  const auto read_back = [this](Index address, std::span<std::byte> into) {
    // The library may read a little past the structure that it wants.
    const Index there = std::clamp<Index>(end_ - address, 0, std::ssize(into));
    return there == 0 ? absl::OkStatus() : written_(address, into.first(there));
  };
  return {.read_back = read_back, .write = std::bind_front(&Target::WriteAt, this)};
}

absl::StatusOr<Index> Target::Ask(const Message& request) {
  REAXIS_ASSIGN_OR_RETURN(Message answer, helper_->Call(request, services()));
  return answer.Take<Index>();
}

absl::Status Target::Close() {
  REAXIS_ASSIGN_OR_RETURN(const Index size, Ask(Message(Verb::kClose)));
  // A file that ends before its last address counts as cut short.
  const std::byte zero{};
  return size > end_ ? WriteAt(size - 1, {&zero, 1}) : absl::OkStatus();
}

}  // namespace reaxis::hdf5
