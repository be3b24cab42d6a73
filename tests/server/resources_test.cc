// How the server finds, divides and hands out what it may use.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <string>

#include "core/base/machine.h"
#include "server/limits/admission.h"
#include "server/limits/budget.h"
#include "server/limits/call_limiter.h"
#include "wire/retryable.h"

namespace reaxis::server {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr Index kMiB = 1 << 20;

absl::Status Never() { return absl::OkStatus(); }

// A call on a thread of its own, which has been granted or queued once it is constructed.
class Call {
 public:
  Call(Admission& admission, const Resources& demand) : reservation_(admission, demand) {
    const int queued = admission.load().queued;
    granted_ = std::async(std::launch::async, [this] { return reservation_.Wait(60s, Never); });
    while (admission.load().queued == queued && !Ready(1ms)) {
    }
  }

  bool Ready(Duration patience) { return granted_.wait_for(patience) == std::future_status::ready; }
  bool Runs() { return Ready(60s) && granted_.get().ok(); }

 private:
  Admission::Reservation reservation_;
  std::future<absl::Status> granted_;
};

class AdmissionTest : public ::testing::Test {
 protected:
  std::unique_ptr<Call> Start(Index mebibytes, Index spill = 0) {
    return std::make_unique<Call>(admission_, Resources{mebibytes * kMiB, 0, spill});
  }
  int Queued() const { return admission_.load().queued; }

  void TearDown() override {
    EXPECT_EQ(admission_.load().reserved, Resources{});
    EXPECT_EQ(Queued(), 0);
  }

  // Large calls share 56 MiB.
  Admission admission_{{64 * kMiB, 0, 100}};
};

TEST_F(AdmissionTest, ALargeCallThatWouldFitWaitsBehindAnEarlierOne) {
  auto first = Start(40);
  auto second = Start(50);
  const auto third = Start(10);
  EXPECT_EQ(Queued(), 2);
  first.reset();
  EXPECT_TRUE(second->Runs());
  EXPECT_EQ(Queued(), 1);
  second.reset();
  EXPECT_TRUE(third->Runs());
}

TEST_F(AdmissionTest, SmallCallsPassAWaitingLargeOneOnlyWithinTheirShare) {
  auto running = Start(20);
  const auto waiting = Start(56);
  auto small = Start(4);
  const auto second_small = Start(4);
  EXPECT_EQ(Queued(), 1);
  const auto third_small = Start(4);
  EXPECT_EQ(Queued(), 2);
  small.reset();
  EXPECT_TRUE(third_small->Runs());
  running.reset();
  EXPECT_TRUE(waiting->Runs());
}

TEST_F(AdmissionTest, SpillIsReservedToo) {
  auto first = Start(1, 60);
  const auto second = Start(1, 60);
  EXPECT_EQ(Queued(), 1);
  first.reset();
  EXPECT_TRUE(second->Runs());
}

TEST_F(AdmissionTest, SaysWhetherWaitingHelps) {
  const auto running = Start(56);
  EXPECT_TRUE(wire::IsBusy(Admission::Reservation(admission_, {10 * kMiB}).Wait(1ms, Never)));
  const absl::Status never = Admission::Reservation(admission_, {57 * kMiB}).Wait(60s, Never);
  EXPECT_TRUE(absl::IsResourceExhausted(never) && !wire::IsBusy(never));
}

TEST_F(AdmissionTest, AnInterruptedCallLeavesTheQueue) {
  const auto running = Start(56);
  EXPECT_TRUE(absl::IsCancelled(Admission::Reservation(admission_, {10 * kMiB}).Wait(60s, [] {
    return absl::CancelledError();
  })));
}

TEST(BudgetTest, StaysWithinTheLimitAndLeavesRoomForTheProgram) {
  for (Index limit = 64 << 10; limit < Index{1} << 42; limit += limit / 3) {
    const absl::StatusOr<Budget> budget =
        Budget::Make({.memory_limit = limit, .receive_window = kMiB});
    ASSERT_TRUE(budget.ok()) << budget.status();
    EXPECT_LE(budget->plans + budget->transport(), limit + 81 * kMiB) << limit;
    EXPECT_LE(budget->calls * budget->per_call, budget->open_calls) << limit;
  }
}

TEST(CallLimiterTest, LargeCallsLeaveSlotsForSmallOnes) {
  CallLimiter limiter({.open_calls = 1000, .per_call = 10, .calls = 4});
  CallLimiter::Slot slots[] = {CallLimiter::Slot(limiter), CallLimiter::Slot(limiter),
                               CallLimiter::Slot(limiter), CallLimiter::Slot(limiter)};
  for (CallLimiter::Slot& slot : slots) ASSERT_TRUE(slot.Take().ok());
  EXPECT_TRUE(wire::IsBusy(CallLimiter::Slot(limiter).Take()));
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(slots[i].AddRequest(1, /*large=*/true).ok());
  EXPECT_TRUE(wire::IsBusy(slots[3].AddRequest(1, /*large=*/true)));
  EXPECT_TRUE(slots[3].AddRequest(1, /*large=*/false).ok());
}

// Lays out the files of /proc and /sys as each kind of host has them.
class CgroupTest : public ::testing::Test {
 protected:
  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text << '\n';
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  const std::string root_ = ::testing::TempDir() + "reaxis-cgroup-" + std::to_string(::getpid());
};

TEST_F(CgroupTest, Version2TakesTheTightestOfTheAncestors) {
  Write("/proc/self/cgroup", "0::/pod/app");
  Write("/proc/self/mountinfo", "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw");
  Write("/sys/fs/cgroup/pod/cpu.max", "150000 100000");
  Write("/sys/fs/cgroup/pod/app/cpu.max", "max 100000");
  Write("/sys/fs/cgroup/pod/memory.max", "4096");
  Write("/sys/fs/cgroup/pod/app/memory.max", "max");
  Write("/sys/fs/cgroup/pod/app/memory.high", "2048");
  EXPECT_EQ(ReadCgroupQuota(root_).cores, 1.5);
  EXPECT_EQ(ReadCgroupQuota(root_).memory, 2048);
}

TEST_F(CgroupTest, Version1WithOnlyTheContainersSubtreeMounted) {
  Write("/proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc");
  Write("/proc/self/mountinfo",
        "1 0 0:1 /docker/abc /sys/fs/cgroup/cpu,cpuacct ro - cgroup cgroup rw,cpu,cpuacct\n"
        "2 0 0:2 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory");
  Write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000");
  Write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000");
  Write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8192");
  EXPECT_EQ(ReadCgroupQuota(root_).cores, 0.5);
  EXPECT_EQ(ReadCgroupQuota(root_).memory, 8192);

  Write("/sys/fs/cgroup/memory/memory.stat", "cache 12\nhierarchical_memory_limit 4096\nrss 1");
  EXPECT_EQ(ReadCgroupQuota(root_).memory, 4096);

  Write("/sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  EXPECT_EQ(ReadCgroupQuota(root_).cores, std::nullopt);
}

TEST_F(CgroupTest, NoCgroupsMeanNoQuota) {
  EXPECT_EQ(ReadCgroupQuota(root_).cores, std::nullopt);
  EXPECT_EQ(ReadCgroupQuota(root_).memory, std::nullopt);
}

}  // namespace
}  // namespace reaxis::server
