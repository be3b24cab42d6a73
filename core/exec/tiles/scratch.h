#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "core/tensor/buffer.h"

namespace reaxis {

// Working memory of one thread, aligned to a cache line and not zeroed. Sizes come from the caches,
// never from the tensor, so plans do not count it.
class Scratch {
 public:
  // Keeps its contents and its place unless it has to grow.
  template <typename T = std::byte>
  T* Room(Index count) {
    const Index size = count * Index{sizeof(T)};
    if (size > size_) {
      data_.reset(::operator new(size, kAlignment));
      size_ = size;
    }
    return static_cast<T*>(data_.get());
  }

 private:
  static constexpr std::align_val_t kAlignment{kCacheLine};

  struct Delete {
    void operator()(void* data) const { ::operator delete(data, kAlignment); }
  };

  std::unique_ptr<void, Delete> data_;
  Index size_ = 0;
};

}  // namespace reaxis
