// A run as its caller sees it: small limits, progress, interruption, failing I/O and company.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/exec/task_runner.h"
#include "core/io/memory.h"
#include "core/ops/chain_text.h"
#include "tests/core/exec/engine_checks.h"
#include "tests/support/checked_run.h"
#include "tests/support/random.h"
#include "tests/support/reference.h"

namespace reaxis::testing {
namespace {

using ::testing::HasSubstr;
using enum DType;

constexpr Index kSmallLimit = 128 << 10;

// Zeros. Its calls of Read and Finish succeed until there have been `good_calls`.
class FailingStore final : public Store {
 public:
  FailingStore(Access access, Index size, int good_calls)
      : access_(access), size_(size), good_calls_(good_calls) {}

  Access access() const override { return access_; }
  Index size() const override { return size_; }
  absl::Status Read(Index, std::span<std::byte> into) override {
    std::ranges::fill(into, std::byte{0});
    return Finish();
  }
  absl::Status Finish() override {
    return good_calls_-- == 0 ? absl::DataLossError("the store broke") : absl::OkStatus();
  }

  bool failed() const { return good_calls_ < 0; }

 private:
  Access access_;
  Index size_;
  int good_calls_;
};

class FullSink final : public Sink {
 public:
  Access access() const override { return Access::kSequential; }
  absl::Status Begin(std::span<const OutputSpec>) override { return absl::OkStatus(); }
  absl::Status Write(int, Index, const SharedBytes&) override {
    return absl::ResourceExhaustedError("the sink is full");
  }
};

TEST(Run, TensorsManyTimesTheLimitComeOutRightByEveryRoute) {
  const std::pair<const char*, TensorSpec> jobs[] = {
      {"permute(2,3,0,1)", {kUint16, {32, 31, 33, 32}}},
      {"permute(1,0)", {kInt16, {64, 16'001}}},
      {"permute(1,0)", {kInt16, {16'001, 64}}},
      {"permute(1,0)", {kFloat32, {700, 700}}},
      {"stack(@self, axis=-1) | slice(::-1)", {kUint8, {500, 1000}}},
      {"permute(2,1,0) | reduce([sum,argmax], axes=[1])", {kInt32, {200, 9, 200}}},
  };
  Random random(1);
  for (const auto& [chain, spec] : jobs) {
    const Tensor x = RandomBits(random, spec);
    const std::vector<Expected> expected = Reference(*ParseChain(chain), {&x, 1});
    for (const Access store : kAllAccesses) {
      for (const Access sink : kAllAccesses) {
        const Route route{{{store}}, sink};
        const auto outputs = CheckedRun(SharedEngine(2, kSmallLimit), chain, {&x, 1}, route);
        ASSERT_TRUE(outputs.ok()) << Cat(chain, " ", route, ": ") << outputs.status();
        for (std::size_t i = 0; i < expected.size(); ++i) {
          EXPECT_EQ(Mismatch((*outputs)[i], expected[i]), "") << Cat(chain, " ", spec, " ", route);
        }
      }
    }
  }
}

TEST(Run, ProgressRisesToOne) {
  for (const char* chain : {"permute()", "normalize(0)", "reduce(sum)", "slice(:0)"}) {
    const Input x = GeneratedInput({kFloat32, {300, 400}}, [](Index, std::span<std::byte> into) {
      std::ranges::fill(into, std::byte{0});
    });
    std::vector<double> told;
    MemorySink sink;
    const RunOptions options{.progress = [&](double fraction) { told.push_back(fraction); }};
    ASSERT_TRUE(SharedEngine(2, kSmallLimit).Run(chain, {&x, 1}, sink, options).ok());
    ASSERT_FALSE(told.empty()) << chain;
    EXPECT_TRUE(std::ranges::is_sorted(told)) << chain;
    EXPECT_EQ(told.back(), 1) << chain;
  }
}

// Each of these would run for hours, so the test ends only if they are interrupted.
TEST(Run, AnInterruptionEndsAnyKindOfFold) {
  const Tensor x = Counting(kFloat32, {64});
  const Input lent = Input::FromBytes(x.spec, x.data.bytes);
  for (const char* chain : {
           "repeat('a -> 100000000000000 a') | reduce(sum)",
           "repeat('a -> 100000000000000 a') | reduce(var, axes=[0])",
           "repeat('a -> 100000 100000000 a') | reduce(max, axes=[1,2])",
           "repeat('a -> a 100000000000') | compare(dot, @self, axes=[1], all_pairs=true)",
       }) {
    for (const int threads : {1, 2}) {
      int asked = 0;
      const RunOptions options{.interrupt = [&] {
        return ++asked < 5 ? absl::OkStatus() : absl::CancelledError("enough");
      }};
      MemorySink sink;
      EXPECT_EQ(SharedEngine(threads, 64 << 20).Run(chain, {&lent, 1}, sink, options),
                absl::CancelledError("enough"))
          << chain;
    }
  }
}

TEST(Run, AStoreThatFailsAtAnyCallFailsTheRun) {
  const TensorSpec spec{kFloat32, {100, 500}};
  for (const char* chain : {"", "permute()", "reduce(sum, 0)", "normalize(1)", "slice(:0)"}) {
    for (const Access access : {Access::kRandom, Access::kSequential}) {
      bool failed = true;
      for (int good_calls = 0; failed; good_calls += 1 + good_calls / 8) {
        const auto store = std::make_shared<FailingStore>(access, DataBytes(spec), good_calls);
        const Input x{"", spec, store};
        const absl::Status status = SharedEngine(2, kSmallLimit).Apply(chain, {&x, 1}).status();
        failed = store->failed();
        ASSERT_TRUE(failed || good_calls > 0) << chain;
        ASSERT_EQ(status, failed ? absl::DataLossError("the store broke") : absl::OkStatus());
      }
    }
  }
}

TEST(Run, EveryReductionHasRoomToCarryItsGroupsFromBoxToBox) {
  for (const DType dtype : RealDTypes()) {
    const Tensor x = Counting(dtype, {40, 3});
    for (const char* chain : {"reduce(var, 0)", "reduce(bias, 0)", "reduce([mean,std,l2], 0)"}) {
      const auto carried =
          CheckedRun(SharedEngine(1, 256), chain, {&x, 1}, {{{Access::kRandom}}, Access::kMemory});
      ASSERT_TRUE(carried.ok()) << carried.status();
      const auto whole = CheckedRun(SharedEngine(), chain, {&x, 1});
      EXPECT_EQ(Mismatch(carried->back(), Expected::Bits(whole->back())), "") << chain;
    }
  }
}

TEST(Run, ASinkThatFailsFailsTheRun) {
  const Tensor x = Counting(kInt32, {20, 30});
  const Input lent = Input::FromBytes(x.spec, x.data.bytes);
  for (const char* chain : {"", "permute()", "reduce(sum)", "reduce([min,max], 0)"}) {
    FullSink sink;
    EXPECT_EQ(SharedEngine().Run(chain, {&lent, 1}, sink, {}),
              absl::ResourceExhaustedError("the sink is full"));
  }
}

TEST(Run, ASpillFolderThatIsMissingIsNamed) {
  Engine engine({.threads = 1, .memory_limit = 4096, .spill_dir = "/no/such/folder"});
  const Tensor x = Counting(kInt32, {100, 100});
  const absl::Status status =
      CheckedRun(engine, "permute()", {&x, 1}, {{{Access::kSequential}}, Access::kSequential})
          .status();
  EXPECT_THAT(status.ToString(), HasSubstr("/no/such/folder"));
}

TEST(Run, AStoreOfTheWrongSizeIsRefused) {
  Tensor x = Counting(kInt32, {2, 3});
  x.spec.shape = {2, 4};
  EXPECT_THAT(Refusal("permute()", {x}), HasSubstr("needs 32 bytes of data, but has 24"));
}

TEST(Run, CallersTogetherUseNoMoreThreadsThanThereAre) {
  for (const int threads : {1, 2}) {
    Workers workers(threads);
    const RunOptions options;
    std::atomic<int> working = 0;
    std::atomic<bool> too_many = false;
    const auto call = [&] {
      const absl::Status status =
          TaskRunner(workers, options).Share(8, Index{1} << 30, [&](TaskQueue& queue) {
            if (++working > threads) too_many = true;
            while (queue.Claim()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
            --working;
          });
      EXPECT_TRUE(status.ok());
    };
    {
      const std::jthread callers[] = {std::jthread(call), std::jthread(call), std::jthread(call)};
    }
    EXPECT_FALSE(too_many) << threads;
  }
}

TEST(Run, ALongJobStepsAsideForBriefWork) {
  // Enough for the job to count as long, and to have time in hand for waiting.
  constexpr int kEarlyTasks = 300;
  constexpr Index kBytes = Index{1} << 50;
  for (const int threads : {1, 2}) {
    Workers workers(threads);
    const RunOptions options;
    std::atomic<int> tasks = 0;
    std::atomic<bool> is_served = false;
    const RunOptions until_served{
        .interrupt = [&] { return is_served ? absl::CancelledError("") : absl::OkStatus(); }};
    std::atomic<int> tasks_ahead_of_it = 0;
    const std::jthread long_job([&] {
      const auto work = [&](TaskQueue& queue) {
        while (queue.Claim()) {
          if (++tasks > kEarlyTasks && workers.has_brief_work()) ++tasks_ahead_of_it;
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
      };
      EXPECT_TRUE(
          absl::IsCancelled(TaskRunner(workers, until_served).Share(1 << 20, kBytes, work)));
    });
    while (tasks < kEarlyTasks) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    for (int call = 0; call < 3; ++call) {
      const auto work = [](TaskQueue& queue) {
        while (queue.Claim()) continue;
      };
      EXPECT_TRUE(TaskRunner(workers, options).Share(2, kBytes, work).ok());
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    is_served = true;
    // A thread may have claimed a task just as each call came. A whole turn has dozens.
    EXPECT_LE(tasks_ahead_of_it, 3 * threads);
  }
}

TEST(Run, ScatteredReadsAreAnnounced) {
  class AttentiveStore final : public Store {
   public:
    Access access() const override { return Access::kRandom; }
    Index size() const override { return Index{600} << 14; }
    void Prefetch(Index offset, Index size) override { announced.emplace_back(offset, size); }
    absl::Status Read(Index offset, std::span<std::byte> into) override {
      read.emplace_back(offset, std::ssize(into));
      EXPECT_GE(announced.size(), std::min<std::size_t>(read.size() + 1, 600));
      std::ranges::fill(into, std::byte{0});
      return absl::OkStatus();
    }

    std::vector<std::pair<Index, Index>> announced;
    std::vector<std::pair<Index, Index>> read;
  };
  const auto store = std::make_shared<AttentiveStore>();
  const Input input{.spec = {DType::kUint8, {600, 1 << 14}}, .store = store};
  ASSERT_TRUE(Engine().Apply("slice(:, 5:105)", {&input, 1}).ok());
  EXPECT_EQ(store->read.size(), 600);
  EXPECT_EQ(store->announced, store->read);
}

TEST(Run, ManyCallersShareAnEngine) {
  Random random(2);
  const Tensor x = RandomUniform(random, {kFloat32, {500, 700}}, 0, 1);
  const char* chain = "permute() | normalize(0) | reduce(var, 1)";
  const Expected alone = Expected::Bits(Apply(chain, {x}));
  Engine& engine = SharedEngine();
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> callers(8);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int round = 0; round < 5; ++round) {
          const auto outputs = CheckedRun(engine, chain, {&x, 1});
          if (outputs.ok() && Mismatch((*outputs)[0], alone).empty()) ++right;
        }
      });
    }
  }
  EXPECT_EQ(right, 40);
}

}  // namespace
}  // namespace reaxis::testing
