#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "reaxis/tensor.h"

namespace reaxis::wire {

// A message, or part of one, as the pieces of memory in which it already lies. It grows at the
// back and is consumed from the front, and only Read and ToString copy.
class Rope {
 public:
  Rope() = default;
  explicit Rope(std::string bytes) { Append(std::move(bytes)); }
  explicit Rope(SharedBytes piece) { Append(std::move(piece)); }

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::span<const SharedBytes> pieces() const {
    return {pieces_.data() + front_, pieces_.size() - front_};
  }

  void Append(SharedBytes piece);
  void Append(std::string bytes);
  void Append(const Rope& other);

  // Each of these consumes bytes from the front. The rope must hold that many.
  Rope Take(Index count);
  void Skip(Index count);
  void Read(std::span<std::byte> into);

  std::string ToString() const;

 private:
  template <typename Visit>
  void Consume(Index count, Visit visit);

  absl::InlinedVector<SharedBytes, 2> pieces_;
  std::size_t front_ = 0;
  Index size_ = 0;
};

}  // namespace reaxis::wire
