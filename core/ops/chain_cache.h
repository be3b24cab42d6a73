// Keeps parsed chains by their text.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/ops/step.h"

namespace reaxis {

// When it is full it starts again empty, which costs the few chains in use one miss each. Safe
// across threads.
class ChainCache {
 public:
  explicit ChainCache(Index capacity_bytes) : capacity_(capacity_bytes) {}

  absl::StatusOr<std::shared_ptr<const Chain>> Parse(std::string_view text);

 private:
  const Index capacity_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Chain>, std::less<>> chains_;
  Index bytes_ = 0;
};

}  // namespace reaxis
