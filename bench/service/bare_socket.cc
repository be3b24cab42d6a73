#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <thread>

#include "bench/service/peers.h"
#include "bench/service/timing.h"

namespace reaxis::bench {
namespace {

struct Sizes {
  std::size_t up;
  std::size_t down;
};

File Adopt(int descriptor) {
  const int on = 1;
  REAXIS_CHECK(::setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)) == 0);
  return {descriptor, "socket"};
}

File OpenSocket() { return Adopt(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

sockaddr_in Loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void Send(const File& socket, std::span<const std::byte> bytes, int flags = 0) {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket.descriptor(), bytes.data(), bytes.size(), flags);
    REAXIS_CHECK(sent > 0);
    bytes = bytes.subspan(sent);
  }
}

// False once the other end has closed.
bool Receive(const File& socket, std::span<std::byte> into) {
  while (!into.empty()) {
    const ssize_t received = ::recv(socket.descriptor(), into.data(), into.size(), 0);
    if (received <= 0) return false;
    into = into.subspan(received);
  }
  return true;
}

void Answer(File socket) {
  Buffer buffer;
  for (Sizes sizes{}; Receive(socket, std::as_writable_bytes(std::span(&sizes, 1)));) {
    if (buffer.bytes.size() != sizes.up) buffer = TouchedBuffer(static_cast<Index>(sizes.up));
    REAXIS_CHECK(Receive(socket, buffer.bytes) && sizes.down <= sizes.up);
    Send(socket, buffer.bytes.first(sizes.down));
  }
}

}  // namespace

void ServeBareSocket() {
  const File listener = OpenSocket();
  sockaddr_in name = Loopback(0);
  auto* generic = reinterpret_cast<sockaddr*>(&name);
  socklen_t length = sizeof(name);
  REAXIS_CHECK(::bind(listener.descriptor(), generic, length) == 0 &&
               ::listen(listener.descriptor(), SOMAXCONN) == 0 &&
               ::getsockname(listener.descriptor(), generic, &length) == 0);
  std::printf("%d\n", ntohs(name.sin_port));
  std::fflush(stdout);
  while (true) {
    std::thread(Answer, Adopt(::accept(listener.descriptor(), nullptr, nullptr))).detach();
  }
}

BareSocket::BareSocket(int port) : socket_(OpenSocket()) {
  const sockaddr_in name = Loopback(port);
  REAXIS_CHECK(
      ::connect(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0);
}

void BareSocket::Exchange(std::span<const std::byte> up, std::span<std::byte> down) {
  const Sizes sizes{up.size(), down.size()};
  Send(socket_, std::as_bytes(std::span(&sizes, 1)), MSG_MORE);
  Send(socket_, up);
  REAXIS_CHECK(Receive(socket_, down));
}

}  // namespace reaxis::bench
