// The process in which libhdf5 runs, as reaxis sees it.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "core/formats/hdf5/protocol.h"
#include "core/io/file.h"

namespace reaxis::hdf5 {

// What the helper may ask for during a call. What it has no reason to ask for is left empty.
struct Services {
  using Read = std::function<absl::Status(Index address, std::span<std::byte> into)>;

  Read read;
  Read read_back;
  std::function<absl::Status(Index address, std::span<const std::byte> bytes)> write;
  std::function<void(Entry)> take;
};

class Helper {
 public:
  // All the files that are in use share one process, which ends with its last owner.
  static absl::StatusOr<std::shared_ptr<Helper>> Shared();

  Helper(File socket, pid_t process) : socket_(std::move(socket)), process_(process) {}
  ~Helper();

  // Any thread may call. Once the process has died or a service has failed, every call fails.
  absl::StatusOr<Message> Call(const Message& request, const Services& services);

 private:
  absl::StatusOr<Message> Converse(const Message& request, const Services& services);
  // Ends the process if it is still there, and says what ended it.
  absl::Status Stop();

  std::mutex mutex_;
  File socket_;
  pid_t process_;  // Zero once it has been stopped.
  absl::Status failure_;
};

}  // namespace reaxis::hdf5
