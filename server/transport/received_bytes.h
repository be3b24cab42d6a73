// Asks the kernel how many bytes one of gRPC's sockets has received.
#pragma once

#include "wire/peer_sockets.h"

namespace reaxis::server {

class ReceivedBytes {
 public:
  explicit ReceivedBytes(wire::PeerSocket socket);

  // Returns the bytes that have come since the last call, or since construction. It may give too
  // few, as for a socket that has been closed, but never too many.
  Index TakeCount();

 private:
  wire::PeerSocket socket_;
  Index tcp_total_ = 0;
};

}  // namespace reaxis::server
