// What a remote call is measured against. Each server listens on a free loopback port, which it
// prints, and runs until it is killed.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/io/file.h"

namespace reaxis::bench {

// Takes an upload whole into memory that it has used before, and sends back as much as is asked.
[[noreturn]] void ServeBareSocket();

class BareSocket {
 public:
  explicit BareSocket(int port);
  void Exchange(std::span<const std::byte> up, std::span<std::byte> down);

 private:
  File socket_;
};

// A unary call on generated messages, with all of gRPC's defaults.
[[noreturn]] void ServeGrpcEcho();

// Each call of the result echoes `payload`, over a connection of its own.
std::function<void()> GrpcEcho(int port, std::span<const std::byte> payload);

}  // namespace reaxis::bench
