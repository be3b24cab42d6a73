// An engine streams only results that are larger than the cache, so these tests go to the kernel
// itself: any strides, any alignment, either way of writing, and the tasks in pieces.
#include "core/kernels/copy/copy.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"
#include "core/kernels/targets.h"
#include "core/tensor/box.h"
#include "core/tensor/buffer.h"
#include "gtest/gtest.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

// One side of a copy, in a buffer that ends with its last element.
struct Side {
  Indices strides;
  Index padding = 0;  // The bytes before the lowest element.
  Index start = 0;
  Index size = 0;
};

struct Copy {
  Index width = 0;
  Shape extents;
  Side source;
  Side destination;
};

Side RandomSide(Random& random, const Copy& copy, const Indices& order, bool is_source) {
  Side side{Indices(order.size()), random.OneIn(2) ? 0 : random.Between(0, 63)};
  side.start = side.padding;
  Index stride = copy.width;
  side.size = side.start + copy.width;
  for (const Index axis : order) {
    if (is_source && random.OneIn(16)) continue;
    if (random.OneIn(8)) stride += copy.width * random.Between(1, 16);
    // Positions of the source may overlap, as sliding windows do.
    if (is_source && random.OneIn(32)) stride = copy.width * random.Between(1, 4);
    const Index span = stride * (copy.extents[axis] - 1);
    const bool descends = is_source && random.OneIn(8);
    side.strides[axis] = descends ? -stride : stride;
    side.start += descends ? span : 0;
    side.size += span;
    stride += span;
  }
  return side;
}

Index RandomExtent(Random& random) {
  if (random.OneIn(7)) return 3;
  if (random.OneIn(3)) return Index{1} << random.Between(1, 9);
  return random.Between(1, random.Pick({4, 9, 20, 70, 400, 5000}));
}

Copy RandomCopy(Random& random, Index most_bytes) {
  Copy copy{random.Pick({1, 1, 2, 2, 3, 4, 4, 4, 5, 6, 8, 12, 16, 24, 40, 64, 100, 320, 1100})};
  Index room = most_bytes / copy.width;
  // Some copies have no axis that fills a vector, which takes kernels of their own.
  const bool is_stubby = random.OneIn(5);
  for (Index rank = random.Between(1, 5); rank > 0; --rank) {
    const Index extent =
        is_stubby ? random.Between(2 + 10 / copy.width, 2 + 29 / copy.width) : RandomExtent(random);
    copy.extents.push_back(std::min(extent, room));
    room /= copy.extents.back();
  }
  copy.source = RandomSide(random, copy, random.Permutation(Rank(copy.extents)), true);
  copy.destination = RandomSide(random, copy, random.Permutation(Rank(copy.extents)), false);
  return copy;
}

void CopySlowly(const Copy& copy, DimensionIndex axis, const std::byte* from, std::byte* to) {
  if (axis == Rank(copy.extents)) return static_cast<void>(std::memcpy(to, from, copy.width));
  for (Index i = 0; i < copy.extents[axis]; ++i) {
    CopySlowly(copy, axis + 1, from + i * copy.source.strides[axis],
               to + i * copy.destination.strides[axis]);
  }
}

Buffer Filled(Index size, int value) {
  Buffer buffer = *AllocateBuffer(size);
  std::memset(buffer.data(), value, size);
  return buffer;
}

LoopNest LoopsOf(const Copy& copy) {
  return SimplifyLoops(copy.extents, copy.source.strides, copy.destination.strides, copy.width);
}

std::string Describe(const Copy& copy) {
  return Cat("width ", copy.width, ", extents ", copy.extents, ", strides ", copy.source.strides,
             " to ", copy.destination.strides);
}

// Random bytes between two pages that cannot be read, so that a load outside them ends the test.
class FencedBytes {
 public:
  static constexpr Index kSize = 4 << 20;

  FencedBytes()
      : mapping_(static_cast<std::byte*>(
            ::mmap(nullptr, kSize + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    REAXIS_CHECK(::mprotect(begin(), kSize, PROT_READ | PROT_WRITE) == 0);
    Random random(0);
    std::generate_n(begin(), kSize, [&] { return static_cast<std::byte>(random.Bits()); });
  }
  ~FencedBytes() { ::munmap(mapping_, kSize + 2 * page_); }

  // The first element of a side that touches one of the two pages.
  const std::byte* Place(const Side& side, bool at_end) const {
    return begin() + (at_end ? kSize - side.size + side.start : side.start - side.padding);
  }

 private:
  std::byte* begin() const { return mapping_ + page_; }

  const Index page_ = ::sysconf(_SC_PAGESIZE);
  std::byte* const mapping_;
};

constexpr int kUntouched = 0x5a;

// The ways in which a plan copies, each of which the random copies must reach in both modes.
std::vector<std::string> WaysOf(const CopyPlan& plan) {
  if (plan.long_runs) return {"long runs"};
  std::vector<std::string> ways = {Cat("kind ", static_cast<int>(plan.move.kind))};
  if (plan.to_scratch) ways.emplace_back("two moves");
  if (plan.tasks > 1) ways.emplace_back("several tiles");
  return ways;
}

TEST(Copy, WritesEveryElementAndNothingElse) {
  const FencedBytes bytes;
  std::map<std::pair<std::string, WriteMode>, int> seen;
  for (int seed = 0; seed < 5000; ++seed) {
    Random random(seed);
    const Copy copy = RandomCopy(random, random.OneIn(16) ? 1'000'000 : 300'000);
    if (std::max(copy.source.size, copy.destination.size) > 2'000'000) continue;
    const std::byte* source = bytes.Place(copy.source, random.OneIn(2));
    const Buffer expected = Filled(copy.destination.size + kCacheLine, kUntouched);
    CopySlowly(copy, 0, source, expected.data() + copy.destination.start);

    for (const WriteMode mode : {WriteMode::kCached, WriteMode::kStreaming}) {
      // With many uses the planner tries every shape of a patch.
      const CopyPlan plan = PlanCopy(LoopsOf(copy), mode, random.OneIn(4) ? 1 : 1'000'000);
      for (const std::string& way : WaysOf(plan)) ++seen[{way, plan.mode}];
      for (const std::string& target : SupportedTargets()) {
        UseTarget(target);
        const Buffer actual = Filled(std::ssize(expected.bytes), kUntouched);
        // From the last to the first, so that a task that writes into the next one's place shows.
        for (Index end = plan.tasks, first = 0; end > 0; end = first) {
          first = random.Between(0, end - 1);
          RunCopy(plan, source, actual.data() + copy.destination.start, first, end);
        }
        FenceStreamedWrites();
        ASSERT_EQ(std::memcmp(actual.data(), expected.data(), actual.bytes.size()), 0)
            << Cat("seed ", seed, " on ", target, ": ", Describe(copy));
      }
    }
  }
  constexpr int kWays = static_cast<int>(Move::Kind::kElements) + 1 + 3;
  EXPECT_EQ(seen.size(), 2 * kWays);
  for (const auto& [way, count] : seen) EXPECT_GE(count, 10) << way.first;
}

// Patches overlap at the edges. If two tasks wrote one byte, their threads would race for it.
TEST(Copy, NoTwoTasksWriteTheSameByte) {
  const FencedBytes bytes;
  int cut_copies = 0;
  for (int seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const Copy copy = RandomCopy(random, 1'000'000);
    if (std::max(copy.source.size, copy.destination.size) > 2'000'000) continue;
    const WriteMode mode = random.OneIn(2) ? WriteMode::kCached : WriteMode::kStreaming;
    const CopyPlan plan = PlanCopy(LoopsOf(copy), mode);
    if (plan.tasks == 1) continue;
    ++cut_copies;
    // Each task reads a source of its own, so a byte of two would depend on which comes last.
    const auto run = [&](bool forward) {
      Buffer result = Filled(copy.destination.size, kUntouched);
      for (Index i = 0; i < plan.tasks; ++i) {
        const Index task = forward ? i : plan.tasks - 1 - i;
        RunCopy(plan, bytes.Place(copy.source, false) + task,
                result.data() + copy.destination.start, task, task + 1);
      }
      FenceStreamedWrites();
      return result;
    };
    const Buffer forward = run(true);
    ASSERT_EQ(std::memcmp(forward.data(), run(false).data(), forward.bytes.size()), 0)
        << Cat("seed ", seed, ": ", Describe(copy));
  }
  EXPECT_GE(cut_copies, 100);
}

}  // namespace
}  // namespace reaxis::testing
