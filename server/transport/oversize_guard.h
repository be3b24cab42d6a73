// Ends a call that sends a message far over the size limit, before other calls suffer for it.
//
// gRPC buffers a message whole before it checks the size. When that fills its memory quota it
// resets streams, and takes the oldest connections first, which are seldom the ones at fault. It
// does not tell how much of a message has arrived, but the kernel tells how much each connection
// has received. So the guard compares that with the messages that the connection's calls have read.
// When the difference grows past what those calls may buffer, one of them is reading such a
// message.
#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/clock.h"
#include "server/limits/budget.h"
#include "server/transport/received_bytes.h"

namespace reaxis::server {

// Safe across threads.
class OversizeGuard {
  struct Peer;

 public:
  // Keeps one call under guard for as long as it lives.
  class Call {
   public:
    // `peer` is gRPC's name for the caller. `end` must end the call without blocking, and is called
    // on the guard's thread, at most once.
    Call(OversizeGuard& guard, const std::string& peer, Index largest_message,
         std::function<void()> end);
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call();

    // These two surround each read of a message.
    void BeginRead();
    void EndRead(Index message_bytes);

    // The bytes that the peer was seen to receive during the latest read.
    Index arrived() const { return arrived_; }

    // Tells that the call has succeeded, and so leaves none of its bytes unread.
    void NoteSuccess() { succeeded_ = true; }

   private:
    friend class OversizeGuard;

    OversizeGuard& guard_;
    const Index largest_message_;
    const std::function<void()> end_;
    std::map<std::string, Peer>::iterator peer_;
    std::list<Call*>::iterator place_;
    bool succeeded_ = false;
    Index messages_read_ = 0;
    std::atomic<Index> arrived_ = 0;
    // Set only during a read.
    std::optional<Clock::time_point> read_start_;
    // The least that the peer has had unread during this read, once the guard has looked.
    std::optional<Index> least_unread_;
  };

  explicit OversizeGuard(const Budget& budget);
  ~OversizeGuard();

 private:
  // The calls of one connection. Callers on a Unix socket cannot be told apart, so they share one.
  struct Peer {
    std::list<Call*> calls;
    std::vector<ReceivedBytes> sockets;
    bool sockets_known = false;
    // Bytes received less bytes read, counted from an arbitrary start.
    Index unread = 0;
  };

  void Patrol();
  void FindSockets(std::unique_lock<std::mutex>& lock);
  bool HasSlowRead(const Peer& peer) const;
  Index MeasureExcess(Peer& peer) const;
  static void EndLikeliestSender(Peer& peer);

  const Index buffered_per_call_;
  const Index tolerated_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::string, Peer> peers_;
  int reads_ = 0;
  bool read_lately_ = false;
  bool asleep_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace reaxis::server
