// Keeps what was costly to make, by a key.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "reaxis/tensor.h"

namespace reaxis::python {

// When it is full it starts again empty, which costs a program's few hot entries one miss each.
// Safe across threads.
template <typename T>
class Cache {
 public:
  std::shared_ptr<const T> Find(std::string_view key) const {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second;
  }

  // `bytes` is about what the value takes.
  void Add(std::string_view key, std::shared_ptr<const T> value, Index bytes) {
    bytes += std::ssize(key) + kEntryBytes;
    if (bytes > kCapacity) return;
    const std::lock_guard lock(mutex_);
    if (bytes_ + bytes > kCapacity) {
      entries_.clear();
      bytes_ = 0;
    }
    if (entries_.emplace(key, std::move(value)).second) bytes_ += bytes;
  }

 private:
  static constexpr Index kCapacity = Index{8} << 20;
  static constexpr Index kEntryBytes = 1024;

  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const T>, std::less<>> entries_;
  Index bytes_ = 0;
};

}  // namespace reaxis::python
