// An engine streams only results that are larger than the cache, so these tests go to the kernel
// itself: any strides, any alignment, either way of writing, and the tasks in pieces.
#include "core/kernels/copy/copy.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <vector>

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
  Index start = 0;
  Index size = 0;
};

struct Copy {
  Index width = 0;
  Shape extents;
  Side source;
  Side target;
};

Side RandomSide(Random& random, const Copy& copy, const Indices& order, bool is_source) {
  Side side{Indices(order.size()), random.OneIn(2) ? 0 : random.Between(0, 63)};
  Index stride = copy.width;
  side.size = side.start + copy.width;
  for (const Index axis : order) {
    if (is_source && random.OneIn(16)) continue;
    if (random.OneIn(8)) stride += copy.width * random.Between(1, 16);
    const Index span = stride * (copy.extents[axis] - 1);
    const bool descends = is_source && random.OneIn(8);
    side.strides[axis] = descends ? -stride : stride;
    side.start += descends ? span : 0;
    side.size += span;
    stride += span;
  }
  return side;
}

Copy RandomCopy(Random& random) {
  constexpr Index kMostBytes = 300'000;
  Copy copy{random.Pick({1, 1, 2, 2, 3, 4, 4, 4, 6, 8, 12, 16, 24, 40, 64, 100, 320, 1100})};
  Index room = kMostBytes / copy.width;
  for (Index rank = random.Between(1, 5); rank > 0; --rank) {
    const Index most = random.Pick({4, 9, 20, 70, 400, 5000});
    const Index extent =
        random.OneIn(3) ? Index{1} << random.Between(1, 9) : random.Between(1, most);
    copy.extents.push_back(std::min(extent, room));
    room /= copy.extents.back();
  }
  copy.source = RandomSide(random, copy, random.Permutation(Rank(copy.extents)), true);
  copy.target = RandomSide(random, copy, random.Permutation(Rank(copy.extents)), false);
  return copy;
}

void CopySlowly(const Copy& copy, DimensionIndex axis, const std::byte* from, std::byte* to) {
  if (axis == Rank(copy.extents)) return static_cast<void>(std::memcpy(to, from, copy.width));
  for (Index i = 0; i < copy.extents[axis]; ++i) {
    CopySlowly(copy, axis + 1, from + i * copy.source.strides[axis],
               to + i * copy.target.strides[axis]);
  }
}

Buffer Filled(Index size, int value) {
  Buffer buffer = *AllocateBuffer(size);
  std::memset(buffer.data(), value, size);
  return buffer;
}

TEST(Copy, WritesEveryElementAndNothingElse) {
  constexpr int kUntouched = 0x5a;
  std::map<std::pair<CopyPlan::Kind, WriteMode>, int> seen;
  for (int seed = 0; seed < 4000; ++seed) {
    Random random(seed);
    const Copy copy = RandomCopy(random);
    if (std::max(copy.source.size, copy.target.size) > 2'000'000) continue;
    // Its exact size lets AddressSanitizer see a read past the last element.
    std::vector<std::byte> bytes(copy.source.size);
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random.Bits());
    const std::byte* source = bytes.data() + copy.source.start;
    const Buffer expected = Filled(copy.target.size + kCacheLine, kUntouched);
    CopySlowly(copy, 0, source, expected.data() + copy.target.start);

    for (const std::string& target : SupportedTargets()) {
      UseTarget(target);
      for (const WriteMode mode : {WriteMode::kCached, WriteMode::kStreaming}) {
        const Buffer actual = Filled(std::ssize(expected.bytes), kUntouched);
        const CopyPlan plan = PlanCopy(
            source, actual.data() + copy.target.start,
            SimplifyLoops(copy.extents, copy.source.strides, copy.target.strides, copy.width),
            mode);
        ++seen[{plan.kind, plan.mode}];
        // From the last to the first, so that a task that writes into the next one's place shows.
        for (Index end = plan.tasks, first = 0; end > 0; end = first) {
          first = random.Between(0, end - 1);
          RunCopy(plan, first, end);
        }
        FenceStreamedWrites();
        ASSERT_EQ(std::memcmp(actual.data(), expected.data(), actual.bytes.size()), 0)
            << Cat("seed ", seed, " on ", target, ": width ", copy.width, ", extents ",
                   copy.extents, ", strides ", copy.source.strides, " to ", copy.target.strides);
      }
    }
  }
  constexpr int kKinds = static_cast<int>(CopyPlan::Kind::kElements) + 1;
  EXPECT_EQ(seen.size(), 2 * kKinds);
  for (const auto& [way, count] : seen) EXPECT_GE(count, 10);
}

}  // namespace
}  // namespace reaxis::testing
