#include "core/io/spool.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

// Spools share no block of the disk, so that dropping one frees all of its room.
constexpr Index kDiskBlock = 4096;

}  // namespace

SpoolSpace::SpoolSpace(std::string spill_dir, Index spill_limit, Index memory)
    : folder_(std::move(spill_dir)),
      spill_left_(spill_limit > 0 ? spill_limit : kMaxIndex),
      memory_left_(memory) {}

Spool::~Spool() {
  (extents_.empty() ? space_.memory_left_ : space_.spill_left_) += size_;
  for (; !extents_.empty(); extents_.pop_back()) {
    const auto [start, size] = extents_.back();
    space_.file_->Discard(start, size);
    if (start + size == space_.file_end_) space_.file_end_ = start;
  }
}

template <typename Move>
absl::Status Spool::ForEachPart(Index offset, Index size, Move move) const {
  Index done = 0;
  for (const Extent& extent : extents_) {
    const Index count = std::min(size - done, extent.size - offset);
    if (count > 0) REAXIS_RETURN_IF_ERROR(move(extent.file_offset + offset, done, count));
    done += std::max<Index>(count, 0);
    offset = std::max<Index>(offset - extent.size, 0);
  }
  return absl::OkStatus();
}

absl::Status Spool::Read(Index offset, std::span<std::byte> into) {
  REAXIS_CHECK(offset >= 0 && std::ssize(into) <= size_ - offset);
  if (extents_.empty()) std::copy_n(memory_.begin() + offset, into.size(), into.begin());
  return ForEachPart(offset, std::ssize(into), [&](Index at, Index done, Index count) {
    return space_.file_->ReadAt(at, into.subspan(done, count));
  });
}

void Spool::Prefetch(Index offset, Index size) {
  std::ignore = ForEachPart(offset, size, [&](Index at, Index /*done*/, Index count) {
    space_.file_->Prefetch(at, count);
    return absl::OkStatus();
  });
}

absl::Status Spool::WriteAt(Index offset, std::span<const std::byte> bytes) {
  REAXIS_RETURN_IF_ERROR(GrowTo(offset + std::ssize(bytes)));
  if (extents_.empty()) std::ranges::copy(bytes, memory_.begin() + offset);
  return ForEachPart(offset, std::ssize(bytes), [&](Index at, Index done, Index count) {
    return space_.file_->WriteAt(at, bytes.subspan(done, count));
  });
}

absl::Status Spool::AddExtent(Index size) {
  if (!space_.file_) {
    const std::string& folder = space_.folder_;
    REAXIS_ASSIGN_OR_RETURN(space_.file_,
                            File::CreateSpill(folder.empty() ? DefaultSpillFolder() : folder));
  }
  if (size > kMaxIndex / 2 - space_.file_end_) {
    return absl::ResourceExhaustedError(
        Cat("no file can hold the ", FormatBytes(size), " that this job spills"));
  }
  REAXIS_RETURN_IF_ERROR(CheckRoom(*space_.file_, size));
  // Doubling keeps the extents of a growing spool few.
  const Extent extent = {space_.file_end_, RoundUp(std::max(size, capacity_), kDiskBlock)};
  extents_.push_back(extent);
  space_.file_end_ += extent.size;
  capacity_ += extent.size;
  return absl::OkStatus();
}

absl::Status Spool::GrowTo(Index size) {
  if (size <= size_) return absl::OkStatus();
  const bool in_memory = extents_.empty();
  if (in_memory && size - size_ <= space_.memory_left_) {
    space_.memory_left_ -= size - std::exchange(size_, size);
    memory_.resize(size);
    return absl::OkStatus();
  }

  const Index more = in_memory ? size : size - size_;
  if (more > space_.spill_left_) {
    return absl::ResourceExhaustedError(
        "temporary data passes the spill limit; raise --spill-limit");
  }
  if (size > capacity_) REAXIS_RETURN_IF_ERROR(AddExtent(size - capacity_));
  space_.spill_left_ -= more;
  if (in_memory) space_.memory_left_ += size_;
  size_ = size;
  return in_memory ? WriteAt(0, std::exchange(memory_, {})) : absl::OkStatus();
}

}  // namespace reaxis
