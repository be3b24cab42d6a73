#include "core/formats/hdf5/protocol.h"

#include <sys/socket.h>

#include <cerrno>

#include "core/base/status.h"

namespace reaxis::hdf5 {
namespace {

struct Frame {
  Verb verb;
  std::size_t size;
};

// Calls `move(bytes so far)` until `size` bytes have been sent or received.
template <typename Move>
absl::Status MoveAll(std::size_t size, Move move) {
  for (std::size_t done = 0; done < size;) {
    const ssize_t count = move(done);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return absl::UnavailableError("the other process has ended");
    done += count;
  }
  return absl::OkStatus();
}

absl::Status ReceiveAll(int socket, void* into, std::size_t size) {
  return MoveAll(size, [&](std::size_t done) {
    return ::recv(socket, static_cast<char*>(into) + done, size - done, 0);
  });
}

}  // namespace

absl::StatusOr<Message> Message::Receive(int socket) {
  Frame frame = {};
  REAXIS_RETURN_IF_ERROR(ReceiveAll(socket, &frame, sizeof(frame)));
  Message message(frame.verb);
  message.body_.resize(frame.size);
  REAXIS_RETURN_IF_ERROR(ReceiveAll(socket, message.body_.data(), frame.size));
  return message;
}

absl::Status Message::Send(int socket) const {
  const Frame frame = {verb_, body_.size()};
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&frame), sizeof(frame)) + body_;
  return MoveAll(bytes.size(), [&](std::size_t done) {
    return ::send(socket, bytes.data() + done, bytes.size() - done, MSG_NOSIGNAL);
  });
}

}  // namespace reaxis::hdf5
