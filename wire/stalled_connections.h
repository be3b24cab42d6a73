// The last resort against a peer that has frozen. gRPC does not finish a write to a full socket,
// even once its call is cancelled or has expired, so the writer would wait for ever. Closing the
// connection frees it, but ends the other calls on that connection too. So a connection is closed
// only when it has taken no byte at all for a long time, however slow it may be.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <map>
#include <memory>
#include <set>
#include <string>

namespace reaxis::wire {

// For use on one thread. Peers are named as gRPC names them.
class StalledConnections {
 public:
  // How often Observe should be called while a write is blocked.
  static constexpr std::chrono::milliseconds kInterval{250};

  StalledConnections();
  ~StalledConnections();

  // Notes which connections with `peers` are full and have taken nothing since the last call, and
  // forgets all other connections.
  void Observe(const std::set<std::string>& peers);

  // Closes the connections with `peers` that have been observed to take nothing for `patience`.
  void Close(const std::set<std::string>& peers, std::chrono::steady_clock::duration patience);

 private:
  class Stall;

  std::map<ino_t, std::unique_ptr<Stall>> stalls_;
};

}  // namespace reaxis::wire
