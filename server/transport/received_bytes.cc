#include "server/transport/received_bytes.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <optional>
#include <utility>

namespace reaxis::server {
namespace {

Index TcpTotal(const File& socket) {
  tcp_info info{};
  socklen_t length = sizeof(info);
  ::getsockopt(socket.descriptor(), IPPROTO_TCP, TCP_INFO, &info, &length);
  return static_cast<Index>(info.tcpi_bytes_received);
}

// A Unix socket keeps no total, but each read lowers its peek offset by the bytes that it takes, as
// socket(7) says. gRPC never peeks, so the offset is free to serve as a countdown.
Index RestartCountdown(const File& socket) {
  constexpr int kStart = 1 << 30;
  int offset = -1;
  socklen_t length = sizeof(offset);
  ::getsockopt(socket.descriptor(), SOL_SOCKET, SO_PEEK_OFF, &offset, &length);
  ::setsockopt(socket.descriptor(), SOL_SOCKET, SO_PEEK_OFF, &kStart, sizeof(kStart));
  return offset < 0 ? 0 : kStart - offset;
}

}  // namespace

ReceivedBytes::ReceivedBytes(wire::PeerSocket socket) : socket_(std::move(socket)) { TakeCount(); }

Index ReceivedBytes::TakeCount() {
  const std::optional<File> borrowed = socket_.Borrow();
  if (!borrowed) return 0;
  if (socket_.is_unix) return RestartCountdown(*borrowed);
  const Index total = std::max(tcp_total_, TcpTotal(*borrowed));
  return total - std::exchange(tcp_total_, total);
}

}  // namespace reaxis::server
