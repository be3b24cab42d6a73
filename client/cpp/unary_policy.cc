#include "client/cpp/unary_policy.h"

#include "absl/hash/hash.h"
#include "absl/strings/match.h"

namespace reaxis::client {
namespace {

// A server that lacked Apply may have been replaced after this long.
constexpr std::chrono::minutes kAskAgainAfter{1};

}  // namespace

std::size_t UnaryPolicy::SignatureOf(const RemoteCall& call, std::span<const Input> inputs) {
  std::size_t signature = absl::HashOf(call.chain, call.pipeline);
  for (const Input& input : inputs) {
    // Every image file has a length of its own, which says little about its pixels.
    if (input.encoding == Encoding::kImage) continue;
    signature = absl::HashOf(signature, input.spec.dtype, input.spec.shape);
  }
  return signature;
}

bool UnaryPolicy::IsWorthTrying(std::size_t signature) const {
  return too_large_[signature % too_large_.size()] != signature &&
         std::chrono::steady_clock::now() >= missing_until_.load();
}

bool UnaryPolicy::NoteRefusal(std::size_t signature, const absl::Status& status) {
  if (absl::IsUnimplemented(status)) {
    missing_until_ = std::chrono::steady_clock::now() + kAskAgainAfter;
    return true;
  }
  if (!absl::IsResourceExhausted(status) || !absl::StrContains(status.message(), "Transform")) {
    return false;
  }
  too_large_[signature % too_large_.size()] = signature;
  return true;
}

}  // namespace reaxis::client
