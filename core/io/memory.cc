#include "core/io/memory.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/tensor/shape.h"

namespace reaxis {

Input Input::FromBytes(TensorSpec spec, std::span<const std::byte> bytes, std::string name) {
  return {std::move(name), std::move(spec), std::make_shared<MemoryStore>(SharedBytes{bytes})};
}

Input Input::FromImage(std::span<const std::byte> file, std::string name) {
  Input input = FromBytes({DType::kUint8, {std::ssize(file)}}, file, std::move(name));
  input.encoding = Encoding::kImage;
  return input;
}

absl::Status MemoryStore::Read(Index offset, std::span<std::byte> into) {
  REAXIS_CHECK(offset >= 0 && offset + std::ssize(into) <= size());
  std::ranges::copy(data_.bytes.subspan(offset, into.size()), into.begin());
  return absl::OkStatus();
}

absl::Status MemorySink::Begin(std::span<const OutputSpec> outputs) {
  buffers_.clear();
  tensors_.clear();
  for (const OutputSpec& output : outputs) {
    const Index size = DataBytes(output.spec);
    REAXIS_ASSIGN_OR_RETURN(Buffer buffer,
                            pool_ != nullptr ? pool_->Allocate(size) : AllocateBuffer(size));
    tensors_.push_back({output.name, output.spec, buffer.Share()});
    buffers_.push_back(std::move(buffer));
  }
  return absl::OkStatus();
}

absl::Status MemorySink::Write(int output, Index offset, const SharedBytes& data) {
  const std::span<std::byte> room = memory(output);
  REAXIS_CHECK(offset >= 0 && offset + data.bytes.size() <= room.size());
  std::ranges::copy(data.bytes, room.begin() + offset);
  return absl::OkStatus();
}

}  // namespace reaxis
