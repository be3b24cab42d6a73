#include "server/transport/oversize_guard.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "wire/protocol.h"

namespace reaxis::server {
namespace {

// Loopback brings a few MiB in this time. A read that ends sooner is never looked at.
constexpr std::chrono::milliseconds kTimeBetweenLooks{2};
// The guard rests this many times as long as it works, however many connections there are.
constexpr int kRestRatio = 8;

// A generous bound on the bytes that HTTP/2 and TLS add to a message, and on a call's headers.
Index WithFraming(Index message_bytes) { return message_bytes + message_bytes / 64 + 64; }
constexpr Index kHeaderBytes = 16 << 10;

}  // namespace

OversizeGuard::Call::Call(OversizeGuard& guard, const std::string& peer, Index largest_message,
                          std::function<void()> end)
    : guard_(guard), largest_message_(largest_message), end_(std::move(end)) {
  const bool is_unix = peer.starts_with("unix");
  const std::lock_guard lock(guard_.mutex_);
  peer_ = guard_.peers_.try_emplace(is_unix ? "unix:" : peer).first;
  Peer& shared = peer_->second;
  place_ = shared.calls.insert(shared.calls.end(), this);
  shared.unread -= kHeaderBytes;
  // On a Unix socket, any call may be the first of a new connection.
  if (is_unix) shared.sockets_known = false;
}

OversizeGuard::Call::~Call() {
  const std::lock_guard lock(guard_.mutex_);
  std::list<Call*>& calls = peer_->second.calls;
  calls.erase(place_);
  // gRPC drops what a failed call has not read, and the other calls must not be blamed for that.
  if (!succeeded_) {
    for (Call* other : calls) other->least_unread_.reset();
  }
  if (calls.empty()) guard_.peers_.erase(peer_);
}

void OversizeGuard::Call::BeginRead() {
  const std::lock_guard lock(guard_.mutex_);
  read_start_ = Clock::now();
  arrived_ = 0;
  ++guard_.reads_;
  guard_.read_lately_ = true;
  if (std::exchange(guard_.asleep_, false)) guard_.wake_.notify_one();
}

void OversizeGuard::Call::EndRead(Index message_bytes) {
  const std::lock_guard lock(guard_.mutex_);
  read_start_.reset();
  least_unread_.reset();
  --guard_.reads_;
  ++messages_read_;
  peer_->second.unread -= WithFraming(message_bytes);
}

OversizeGuard::OversizeGuard(const Budget& budget)
    : buffered_per_call_(budget.per_call + wire::kMaxMessageBytes),
      // Calls that have arrived but have no thread yet also look like an excess. An excess below
      // this harms nobody, and gRPC refuses the message by itself once it is whole.
      tolerated_(budget.transport() / 4),
      thread_([this] { Patrol(); }) {}

OversizeGuard::~OversizeGuard() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void OversizeGuard::Patrol() {
  std::unique_lock lock(mutex_);
  Duration rest = kTimeBetweenLooks;
  while (!wake_.wait_for(lock, rest, [this] { return stopping_; })) {
    if (!std::exchange(read_lately_, false) && reads_ == 0) {
      asleep_ = true;
      wake_.wait(lock, [this] { return !asleep_ || stopping_; });
      continue;
    }
    const Duration before = ThreadProcessorTime();
    FindSockets(lock);
    Index total_excess = 0;
    std::vector<Peer*> suspects;
    for (auto& [name, peer] : peers_) {
      const Index excess = HasSlowRead(peer) ? MeasureExcess(peer) : 0;
      if (excess <= 0) continue;
      total_excess += excess;
      suspects.push_back(&peer);
    }
    if (total_excess > tolerated_) {
      for (Peer* peer : suspects) EndLikeliestSender(*peer);
    }
    rest = std::max<Duration>(kTimeBetweenLooks, kRestRatio * (ThreadProcessorTime() - before));
  }
}

// The search is slow, so it is done without the lock, and only for peers that need watching.
void OversizeGuard::FindSockets(std::unique_lock<std::mutex>& lock) {
  std::set<std::string> names;
  for (auto& [name, peer] : peers_) {
    if (peer.sockets_known || !HasSlowRead(peer)) continue;
    for (ReceivedBytes& socket : peer.sockets) peer.unread += socket.TakeCount();
    peer.sockets.clear();
    peer.sockets_known = true;
    names.insert(name);
  }
  if (names.empty()) return;
  lock.unlock();
  std::vector<wire::PeerSocket> found = wire::FindPeerSockets(names);
  lock.lock();
  for (wire::PeerSocket& socket : found) {
    const auto peer = peers_.find(socket.peer);
    if (peer != peers_.end()) peer->second.sockets.emplace_back(std::move(socket));
  }
}

bool OversizeGuard::HasSlowRead(const Peer& peer) const {
  const Clock::time_point slow_since = Clock::now() - kTimeBetweenLooks;
  return std::ranges::any_of(peer.calls, [slow_since](const Call* call) {
    return call->read_start_ && *call->read_start_ < slow_since;
  });
}

// Returns how much more has piled up during any one read than the peer's calls may buffer.
Index OversizeGuard::MeasureExcess(Peer& peer) const {
  Index fresh = 0;
  for (ReceivedBytes& socket : peer.sockets) fresh += socket.TakeCount();
  peer.unread += fresh;
  Index most = 0;
  Index allowed = std::ssize(peer.calls) * buffered_per_call_;
  for (Call* call : peer.calls) {
    if (!call->read_start_) continue;
    call->arrived_ += fresh;
    call->least_unread_ = std::min(call->least_unread_.value_or(peer.unread), peer.unread);
    most = std::max(most, peer.unread - *call->least_unread_);
    allowed += std::max<Index>(call->largest_message_ - wire::kMaxMessageBytes, 0);
  }
  return most - allowed;
}

// Where several calls of a peer have waited through most of the pile, the sender cannot be known.
// A whole tensor comes in a call's first or second message, and starts to come as soon as it is
// read. So the likeliest is the call that has read the fewest messages, and then the latest read.
void OversizeGuard::EndLikeliestSender(Peer& peer) {
  const auto piled_up = [&peer](const Call* call) {
    return peer.unread - call->least_unread_.value_or(peer.unread);
  };
  const Index most = piled_up(std::ranges::max(peer.calls, {}, piled_up));
  Call& sender = *std::ranges::max(peer.calls, {}, [&](const Call* call) {
    return std::tuple(piled_up(call) > most / 2, -call->messages_read_, call->read_start_);
  });
  sender.read_start_.reset();
  for (Call* call : peer.calls) call->least_unread_.reset();
  sender.end_();
}

}  // namespace reaxis::server
