#include "core/tensor/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/base/status.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

constexpr Index kHugePage = Index{2} << 20;
// Below this, malloc recycles well and keeps little; above it, we map and recycle pages ourselves.
constexpr Index kSmallestMapping = Index{32} << 10;

absl::Status OutOfMemory(Index size) {
  return absl::ResourceExhaustedError(Cat("out of memory: cannot allocate ", FormatBytes(size)));
}

std::byte* MapPages(Index footprint) {
  const Index slack = footprint >= kHugePage ? kHugePage : 0;
  if (footprint > kMaxIndex - slack) return nullptr;
  void* mapping = ::mmap(nullptr, footprint + slack, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  auto* start = static_cast<std::byte*>(mapping);
  if (slack == 0) return start;
  // Only aligned ranges get huge pages.
  const auto lead = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(start) % kHugePage);
  if (lead > 0) ::munmap(start, lead);
  ::munmap(start + lead + footprint, slack - lead);
  ::madvise(start + lead, footprint, MADV_HUGEPAGE);
  return start + lead;
}

template <typename Release>
Buffer Own(std::byte* data, Index size, Release release) {
  return {{data, static_cast<std::size_t>(size)}, std::shared_ptr<std::byte>(data, release)};
}

}  // namespace

Index BufferFootprint(Index size) {
  if (size < kSmallestMapping) return RoundUp(size, kCacheLine);
  if (size < kHugePage) return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(size)));
  return size > kMaxIndex - kHugePage ? kMaxIndex : RoundUp(size, kHugePage);
}

absl::StatusOr<Buffer> AllocateBuffer(Index size) {
  if (size < kSmallestMapping) {
    // The exact size lets AddressSanitizer see a kernel that overruns.
    void* data = nullptr;
    if (::posix_memalign(&data, kCacheLine, std::max<Index>(size, 1)) != 0) {
      return OutOfMemory(size);
    }
    return Own(static_cast<std::byte*>(data), size, [](std::byte* block) { std::free(block); });
  }
  const Index footprint = BufferFootprint(size);
  std::byte* data = MapPages(footprint);
  if (data == nullptr) return OutOfMemory(size);
  return Own(data, size, [footprint](std::byte* pages) { ::munmap(pages, footprint); });
}

class BufferPool::Shelf {
 public:
  explicit Shelf(Index capacity) : capacity_(capacity) {}
  Shelf(const Shelf&) = delete;
  Shelf& operator=(const Shelf&) = delete;
  ~Shelf() { Trim(); }

  std::byte* Take(Index footprint) {
    {
      const std::lock_guard lock(mutex_);
      // The newest is the likeliest to be in cache.
      const auto found = std::find_if(kept_.rbegin(), kept_.rend(),
                                      [&](const Pages& pages) { return pages.size == footprint; });
      if (found != kept_.rend()) {
        std::byte* data = found->data;
        kept_.erase(std::next(found).base());
        kept_bytes_ -= footprint;
        return data;
      }
    }
    std::byte* data = MapPages(footprint);
    if (data != nullptr) Evict(footprint, capacity_);
    return data;
  }

  void Keep(std::byte* data, Index footprint) {
    {
      const std::lock_guard lock(mutex_);
      kept_.push_back({data, footprint});
      kept_bytes_ += footprint;
    }
    Evict(0, capacity_);
  }

  void KeepAtMost(Index bytes) {
    const std::lock_guard lock(mutex_);
    most_kept_ = bytes;
  }

  void Trim() { Evict(0, 0); }

 private:
  struct Pages {
    std::byte* data;
    Index size;
  };

  // Counts `added` new bytes, then unmaps the oldest kept buffers until `goal` is met.
  void Evict(Index added, Index goal) {
    std::vector<Pages> evicted;
    {
      const std::lock_guard lock(mutex_);
      mapped_ += added;
      auto end = kept_.begin();
      for (; end != kept_.end() && (mapped_ > goal || kept_bytes_ > most_kept_); ++end) {
        mapped_ -= end->size;
        kept_bytes_ -= end->size;
      }
      evicted.assign(kept_.begin(), end);
      kept_.erase(kept_.begin(), end);
    }
    for (const Pages& pages : evicted) ::munmap(pages.data, pages.size);
  }

  const Index capacity_;
  std::mutex mutex_;
  std::vector<Pages> kept_;  // Oldest first.
  Index mapped_ = 0;         // Kept or in use.
  Index kept_bytes_ = 0;
  Index most_kept_ = kMaxIndex;
};

BufferPool::BufferPool(Index capacity) : shelf_(std::make_shared<Shelf>(capacity)) {}

absl::StatusOr<Buffer> BufferPool::Allocate(Index size) {
  if (size < kSmallestMapping) return AllocateBuffer(size);
  const Index footprint = BufferFootprint(size);
  std::byte* data = shelf_->Take(footprint);
  if (data == nullptr) return OutOfMemory(size);
  return Own(data, size,
             [shelf = shelf_, footprint](std::byte* pages) { shelf->Keep(pages, footprint); });
}

void BufferPool::KeepAtMost(Index bytes) { shelf_->KeepAtMost(bytes); }

void BufferPool::Trim() { shelf_->Trim(); }

}  // namespace reaxis
