#include "core/io/spool.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

// Spools are outside the memory limit, so they take a small part of the allowance above it.
constexpr Index kMemoryBytes = Index{8} << 20;

// The unused end of a block is a hole in the file, and costs nothing.
constexpr Index kBlockBytes = Index{64} << 20;

}  // namespace

SpoolSpace::SpoolSpace(std::string spill_dir, Index spill_limit)
    : folder_(spill_dir.empty() ? DefaultSpillFolder() : std::move(spill_dir)),
      spill_limit_(spill_limit > 0 ? spill_limit : kMaxIndex) {}

Spool::~Spool() {
  (blocks_.empty() ? space_.in_memory_ : space_.spilled_) -= size_;
  for (const Index block : blocks_) space_.file_->Discard(block * kBlockBytes, kBlockBytes);
  space_.free_blocks_.insert(space_.free_blocks_.end(), blocks_.rbegin(), blocks_.rend());
}

template <typename Byte, typename Move>
absl::Status Spool::ForEachBlock(Index offset, std::span<Byte> bytes, Move move) const {
  while (!bytes.empty()) {
    const Index within = offset % kBlockBytes;
    const Index count = std::min(std::ssize(bytes), kBlockBytes - within);
    REAXIS_RETURN_IF_ERROR(
        move(blocks_[offset / kBlockBytes] * kBlockBytes + within, bytes.first(count)));
    bytes = bytes.subspan(count);
    offset += count;
  }
  return absl::OkStatus();
}

absl::Status Spool::Read(Index offset, std::span<std::byte> into) {
  REAXIS_CHECK(offset >= 0 && std::ssize(into) <= size_ - offset);
  if (blocks_.empty()) {
    std::copy_n(memory_.begin() + offset, into.size(), into.begin());
    return absl::OkStatus();
  }
  return ForEachBlock(offset, into,
                      [&](Index at, auto part) { return space_.file_->ReadAt(at, part); });
}

absl::Status Spool::WriteAt(Index offset, std::span<const std::byte> bytes) {
  REAXIS_RETURN_IF_ERROR(GrowTo(offset + std::ssize(bytes)));
  if (blocks_.empty()) {
    std::ranges::copy(bytes, memory_.begin() + offset);
    return absl::OkStatus();
  }
  return ForEachBlock(offset, bytes,
                      [&](Index at, auto part) { return space_.file_->WriteAt(at, part); });
}

absl::Status Spool::GrowTo(Index size) {
  if (size <= size_) return absl::OkStatus();
  const bool in_memory = blocks_.empty();
  if (in_memory && size - size_ <= kMemoryBytes - space_.in_memory_) {
    space_.in_memory_ += size - std::exchange(size_, size);
    memory_.resize(size);
    return absl::OkStatus();
  }

  const Index more = in_memory ? size : size - size_;
  if (more > space_.spill_limit_ - space_.spilled_) {
    return absl::ResourceExhaustedError(Cat("temporary data passes the spill limit of ",
                                            FormatBytes(space_.spill_limit_),
                                            "; raise --spill-limit"));
  }
  if (!space_.file_) {
    REAXIS_ASSIGN_OR_RETURN(space_.file_, File::CreateSpill(space_.folder_));
  }
  const Index block_count = CeilDiv(size, kBlockBytes);
  if (block_count > std::ssize(blocks_) + 1) {
    REAXIS_RETURN_IF_ERROR(CheckRoom(*space_.file_, more));
  }
  while (std::ssize(blocks_) < block_count) {
    if (space_.free_blocks_.empty()) space_.free_blocks_.push_back(space_.blocks_made_++);
    blocks_.push_back(space_.free_blocks_.back());
    space_.free_blocks_.pop_back();
  }
  space_.spilled_ += more;
  if (in_memory) space_.in_memory_ -= size_;
  size_ = size;
  return in_memory ? WriteAt(0, std::exchange(memory_, {})) : absl::OkStatus();
}

}  // namespace reaxis
