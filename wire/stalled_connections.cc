#include "wire/stalled_connections.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <optional>
#include <utility>

#include "wire/peer_sockets.h"

namespace reaxis::wire {
namespace {

using Clock = std::chrono::steady_clock;

bool IsFull(const File& socket) {
  pollfd entry{socket.descriptor(), POLLOUT};
  return ::poll(&entry, 1, 0) == 0;
}

Index AcknowledgedBytes(const File& socket) {
  tcp_info info{};
  socklen_t length = sizeof(info);
  ::getsockopt(socket.descriptor(), IPPROTO_TCP, TCP_INFO, &info, &length);
  return static_cast<Index>(info.tcpi_bytes_acked);
}

int QueuedBytes(const File& socket) {
  int bytes = 0;
  ::ioctl(socket.descriptor(), SIOCOUTQ, &bytes);
  return bytes;
}

int SendBufferSize(const File& socket) {
  int size = 0;
  socklen_t length = sizeof(size);
  ::getsockopt(socket.descriptor(), SOL_SOCKET, SO_SNDBUF, &size, &length);
  return size;
}

void SetSendBufferSize(const File& socket, int size) {
  const int half = size / 2;  // The kernel doubles what it is given.
  ::setsockopt(socket.descriptor(), SOL_SOCKET, SO_SNDBUF, &half, sizeof(half));
}

}  // namespace

// A full socket, from the moment at which it was last seen to take bytes.
//
// TCP counts the bytes that its peer has acknowledged. A Unix socket tells only the length of its
// queue, and gRPC refills that at once, often to the same length. So for as long as the stall lasts
// the send buffer is made too small for that, and any reading leaves the queue shorter for good.
class StalledConnections::Stall {
 public:
  Stall(PeerSocket socket, const File& borrowed) : socket_(std::move(socket)) {
    if (socket_.is_unix) {
      usual_buffer_size_ = SendBufferSize(borrowed);
      SetSendBufferSize(borrowed, QueuedBytes(borrowed) / 2);
    }
    mark_ = Mark(borrowed);
  }
  Stall(const Stall&) = delete;
  Stall& operator=(const Stall&) = delete;

  ~Stall() {
    if (!socket_.is_unix) return;
    if (const auto borrowed = socket_.Borrow()) SetSendBufferSize(*borrowed, usual_buffer_size_);
  }

  const PeerSocket& socket() const { return socket_; }
  // The socket may have been found under the descriptor of a duplicate that has since been closed.
  void set_descriptor(int descriptor) { socket_.descriptor = descriptor; }
  Clock::duration age() const { return Clock::now() - start_; }
  bool Lasts(const File& borrowed) const { return IsFull(borrowed) && Mark(borrowed) == mark_; }

 private:
  Index Mark(const File& borrowed) const {
    return socket_.is_unix ? QueuedBytes(borrowed) : AcknowledgedBytes(borrowed);
  }

  PeerSocket socket_;
  const Clock::time_point start_ = Clock::now();
  int usual_buffer_size_ = 0;
  Index mark_ = 0;
};

StalledConnections::StalledConnections() = default;
StalledConnections::~StalledConnections() = default;

void StalledConnections::Observe(const std::set<std::string>& peers) {
  auto earlier = std::exchange(stalls_, {});
  for (const PeerSocket& socket : FindPeerSockets(peers)) {
    const std::optional<File> borrowed = socket.Borrow();
    if (!borrowed) continue;
    std::unique_ptr<Stall> stall = std::move(earlier[socket.inode]);
    if (stall != nullptr) stall->set_descriptor(socket.descriptor);
    if (stall != nullptr && !stall->Lasts(*borrowed)) stall.reset();
    if (stall == nullptr && IsFull(*borrowed)) stall = std::make_unique<Stall>(socket, *borrowed);
    if (stall != nullptr) stalls_[socket.inode] = std::move(stall);
  }
}

void StalledConnections::Close(const std::set<std::string>& peers, Clock::duration patience) {
  for (const auto& [inode, stall] : stalls_) {
    if (!peers.contains(stall->socket().peer) || stall->age() < patience) continue;
    const std::optional<File> borrowed = stall->socket().Borrow();
    if (!borrowed || !stall->Lasts(*borrowed)) continue;
    // Lingering would leave the kernel holding the unsent bytes.
    const linger reset{1, 0};
    ::setsockopt(borrowed->descriptor(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
    ::shutdown(borrowed->descriptor(), SHUT_RDWR);
  }
}

}  // namespace reaxis::wire
