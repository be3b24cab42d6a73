// A store and a sink over memory.
#pragma once

#include <utility>
#include <vector>

#include "core/tensor/buffer.h"
#include "reaxis/io.h"

namespace reaxis {

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(SharedBytes data) : data_(std::move(data)) {}

  Access access() const override { return Access::kMemory; }
  Index size() const override { return std::ssize(data_.bytes); }
  SharedBytes memory() const override { return data_; }
  absl::Status Read(Index offset, std::span<std::byte> into) override;

 private:
  SharedBytes data_;
};

// Allocates each output whole, from `pool` if it is given one.
class MemorySink final : public Sink {
 public:
  MemorySink() = default;
  explicit MemorySink(BufferPool& pool) : pool_(&pool) {}

  Access access() const override { return Access::kMemory; }
  absl::Status Begin(std::span<const OutputSpec> outputs) override;
  std::span<std::byte> memory(int output) override { return buffers_[output].bytes; }
  absl::Status Write(int output, Index offset, const SharedBytes& data) override;

  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  BufferPool* pool_ = nullptr;
  std::vector<Buffer> buffers_;
  std::vector<Tensor> tensors_;
};

}  // namespace reaxis
