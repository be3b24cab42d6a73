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

namespace reaxis::python {

// When it is full it starts again empty, which costs the few chains in use one miss each. Safe
// across threads.
class ChainCache {
 public:
  absl::StatusOr<std::shared_ptr<const Chain>> Parse(std::string_view text);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Chain>, std::less<>> chains_;
  Index bytes_ = 0;
};

}  // namespace reaxis::python
