#include "core/ops/chain_cache.h"

#include <utility>

#include "core/base/status.h"
#include "core/ops/chain_text.h"

namespace reaxis {

absl::StatusOr<std::shared_ptr<const Chain>> ChainCache::Parse(std::string_view text) {
  constexpr Index kBytesPerChain = 1024;
  constexpr Index kBytesPerCharacter = 64;

  std::unique_lock lock(mutex_);
  if (const auto found = chains_.find(text); found != chains_.end()) return found->second;
  lock.unlock();
  REAXIS_ASSIGN_OR_RETURN(Chain parsed, ParseChain(text));
  auto chain = std::make_shared<const Chain>(std::move(parsed));
  const Index bytes = kBytesPerChain + std::ssize(text) * kBytesPerCharacter;
  if (bytes > capacity_) return chain;

  lock.lock();
  if (bytes_ + bytes > capacity_) {
    chains_.clear();
    bytes_ = 0;
  }
  if (chains_.emplace(text, chain).second) bytes_ += bytes;
  return chain;
}

}  // namespace reaxis
