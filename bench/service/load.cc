// reaxis-load-bench: a crowd of callers, some of them rude, beside four polite ones on the same mix
// of transposes; then the times in which the server refuses, cancels and stops. Every byte of every
// result is checked, and the figures are medians of several runs. Exits with 1 if the server breaks
// a promise other than one of speed in any run.

#include <atomic>
#include <future>
#include <limits>
#include <random>
#include <string>
#include <thread>

#include "absl/strings/numbers.h"
#include "bench/service/timing.h"
#include "core/io/memory.h"
#include "reaxis/client.h"
#include "tests/server/process.h"

namespace reaxis::bench {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;
using testing::Server;

constexpr Index kMix[] = {4 * kKiB, 256 * kKiB, kMiB,      2 * kMiB,
                          4 * kMiB, 8 * kMiB,   16 * kMiB, 32 * kMiB};
// From here on a matrix is streamed, so its caller can keep the server waiting.
constexpr int kFirstStreamed = 3;
constexpr int kCrowd = 256;
constexpr int kRude = 13;  // Of each kind.
constexpr auto kStallTimeout = 2s;
constexpr const char* kEndless = "repeat('i j -> i j 400000') | reduce(logsumexp)";

enum class Manner { kPolite, kCancels, kStalls };

std::unique_ptr<Client> Connect(const Server& server, int retries = 3) {
  return Client::Create({.addresses = {server.address()}, .retries = retries}).value();
}

struct Tally {
  std::atomic<Index> bytes = 0;  // Of polite calls that ended in time.
  std::atomic<Index> calls = 0;
  std::atomic<Index> refused = 0;  // As busy, after every retry.
  std::atomic<Index> failed = 0;   // In any other way.
  std::atomic<Index> wrong_chunks = 0;
  std::atomic<Index> cancelled = 0;
  std::atomic<Index> cut_off = 0;
  double slowest_health = 0;
};

class CheckingSink final : public Sink {
 public:
  CheckingSink(const Matrix& matrix, Tally& tally) : matrix_(matrix), tally_(tally) {}

  Access access() const override { return Access::kRandom; }
  absl::Status Begin(std::span<const OutputSpec>) override { return absl::OkStatus(); }
  absl::Status Write(int, Index offset, const SharedBytes& data) override {
    if (!matrix_.IsTransposeAt(offset, data.bytes)) ++tally_.wrong_chunks;
    return absl::OkStatus();
  }

 private:
  const Matrix& matrix_;
  Tally& tally_;
};

// Goes round the mix until `end`. A rude caller acts at a random point of each call.
void KeepCalling(const Server& server, std::span<const Matrix> mix, int number, Manner manner,
                 Clock::time_point end, Tally& tally) {
  const auto client = Connect(server);
  std::mt19937 random(number);
  if (manner == Manner::kStalls) mix = mix.subspan(kFirstStreamed);
  for (int turn = number; Clock::now() < end; ++turn) {
    const Matrix& matrix = mix[turn % mix.size()];
    // A stall must come in the upload, or early enough in a download for the window to fill.
    const double moment =
        std::uniform_real_distribution(0.0, manner == Manner::kCancels ? 0.9
                                            : &matrix == &mix.back()   ? 0.7
                                                                       : 0.45)(random);
    bool acted = false;
    RunOptions options;
    if (manner == Manner::kCancels) {
      options.progress = [&](double done) { acted = done >= moment; };
      options.interrupt = [&] { return acted ? absl::AbortedError("") : absl::OkStatus(); };
    } else if (manner == Manner::kStalls) {
      options.progress = [&](double done) {
        if (done < moment || std::exchange(acted, true)) return;
        std::this_thread::sleep_for(kStallTimeout + 500ms);
      };
    }
    const Input input = matrix.input();
    CheckingSink sink(matrix, tally);
    const absl::Status status = client->Run("permute(1,0)", {&input, 1}, sink, options);
    if (Clock::now() >= end) break;
    if (manner == Manner::kCancels) {
      tally.cancelled += absl::IsAborted(status) ? 1 : 0;
    } else if (manner == Manner::kStalls) {
      tally.cut_off += absl::IsCancelled(status) ? 1 : 0;
    } else if (status.ok()) {
      tally.bytes += std::ssize(matrix.bytes());
      ++tally.calls;
    } else if (absl::IsResourceExhausted(status)) {
      ++tally.refused;
    } else {
      std::fprintf(stderr, "%s\n", status.ToString().c_str());
      ++tally.failed;
    }
  }
}

void RunCallers(const Server& server, std::span<const Matrix> mix, int callers, int rude,
                std::chrono::seconds length, Tally& tally) {
  const auto probe = Connect(server, 0);
  Must(probe->CheckHealth());
  const Clock::time_point end = Clock::now() + length;
  std::vector<std::jthread> threads(callers);
  for (int i = 0; i < callers; ++i) {
    const Manner manner = i < rude       ? Manner::kCancels
                          : i < 2 * rude ? Manner::kStalls
                                         : Manner::kPolite;
    threads[i] = std::jthread([&, i, manner] { KeepCalling(server, mix, i, manner, end, tally); });
  }
  for (; Clock::now() < end; std::this_thread::sleep_for(200ms)) {
    tally.slowest_health =
        std::max(tally.slowest_health, Seconds([&] { Must(probe->CheckHealth()); }));
  }
}

struct Goal {
  std::string text;
  double least = -std::numeric_limits<double>::infinity();
  double most = std::numeric_limits<double>::infinity();
  // A promise must hold in every run, so its row shows the greatest value and not the median.
  bool is_promise = false;
};

// Gathers the value that each run gives for each measure.
class Table {
 public:
  void Add(const std::string& what, double value, const char* unit, const Goal& goal = {}) {
    auto row = std::ranges::find(rows_, what, &Row::what);
    if (row == rows_.end()) row = rows_.insert(row, {what, unit, goal});
    row->values.push_back(value);
  }

  void AddTime(const std::string& what, double seconds, int most_milliseconds) {
    Add(what, seconds * 1e3, " ms",
        {.text = Cat("at most ", most_milliseconds, " ms"), .most = 1.0 * most_milliseconds});
  }

  void Print() const {
    std::puts("| Measure | Median | Range | Goal |\n|---|--:|--:|---|");
    for (const auto& [what, unit, goal, values] : rows_) {
      const auto [least, most] = std::ranges::minmax(values);
      const double value = goal.is_promise ? most : Median(values);
      const int decimals = value == std::floor(value) || value >= 100 ? 0 : 2;
      std::printf("| %s%s | %.*f%s | %.*f to %.*f | %s%s |\n", what.c_str(),
                  goal.is_promise ? ", in the worst run" : "", decimals, value, unit, decimals,
                  least, decimals, most, goal.text.c_str(),
                  value >= goal.least && value <= goal.most ? "" : ", missed");
    }
  }

 private:
  struct Row {
    std::string what;
    const char* unit;
    Goal goal;
    std::vector<double> values;
  };

  std::vector<Row> rows_;
};

// Whether the server kept its promises.
bool MeasureCrowd(std::chrono::seconds length, Table& table) {
  const std::vector<Matrix> mix(std::begin(kMix), std::end(kMix));
  Index asked = 0;
  for (const Index size : kMix) asked += size * kCrowd / std::ssize(kMix);
  const Index limit = asked / 4 / kMiB * kMiB;
  Server server({"--memory-limit", Cat(limit), "--stall-timeout", Cat(kStallTimeout.count())});

  // The few go before and after, so that a drift in the machine's speed cancels out.
  const std::chrono::seconds short_length = std::max<std::chrono::seconds>(length / 8, 1s);
  Tally few;
  Tally crowd;
  RunCallers(server, mix, 4, 0, short_length, few);
  RunCallers(server, mix, kCrowd, kRude, length, crowd);
  RunCallers(server, mix, 4, 0, short_length, few);
  const Index peak = server.process().PeakMemory();
  const bool bounded = peak <= limit + 128 * kMiB;
  const Index faults = few.wrong_chunks + few.failed + crowd.wrong_chunks + crowd.failed;

  const double few_rate = 1.0 * few.bytes / kMiB / (2 * short_length.count());
  const double crowd_rate = 1.0 * crowd.bytes / kMiB / length.count();
  table.Add("Input completed by 4 polite callers", few_rate, " MiB/s");
  table.Add("Input completed in the crowd of 256", crowd_rate, " MiB/s");
  table.Add("Their ratio", crowd_rate / few_rate, "", {.text = "at least 0.8", .least = 0.8});
  table.Add("Polite calls completed in the crowd", crowd.calls, "");
  table.Add("Polite calls told to retry later, four times", crowd.refused, "");
  table.Add("Calls cancelled by their callers", crowd.cancelled, "");
  table.Add("Stalled calls cut off", crowd.cut_off, "");
  table.Add("Wrong chunks and other failures", faults, "",
            {.text = "0", .most = 0, .is_promise = true});
  table.Add("Peak resident memory", 1.0 * peak / kMiB, " MiB",
            {.text = Cat("at most ", limit / kMiB, " + 128 MiB"),
             .most = 1.0 * limit / kMiB + 128,
             .is_promise = true});
  table.AddTime("Slowest health check", crowd.slowest_health, 1000);
  return server.process().Terminate() == 0 && bounded && faults == 0;
}

// Times from a cancel until the server has last used a core and has let go of the tensor. What the
// connection and malloc keep then is a row of its own.
void MeasureCancel(Server& server, Table& table) {
  testing::Process& process = server.process();
  const Index idle = process.Memory();
  const Matrix matrix(64 * kMiB);
  const Input input = matrix.input();
  const auto client = Connect(server);
  const double start = process.CpuSeconds();
  const RunOptions options{.interrupt = [&] {
    return process.CpuSeconds() > start + 1 ? absl::AbortedError("") : absl::OkStatus();
  }};
  MemorySink sink;
  const char* chain = "permute() | repeat('i j -> 9000 i j') | reduce(logsumexp)";
  REAXIS_CHECK(absl::IsAborted(client->Run(chain, {&input, 1}, sink, options)));
  const Clock::time_point cancelled = Clock::now();
  double seconds = 0;
  Index kept = 0;
  for (; seconds < 10; seconds = SecondsSince(cancelled)) {
    kept = process.Memory() - idle;
    const double before = process.CpuSeconds();
    std::this_thread::sleep_for(10ms);
    if (kept < std::ssize(matrix.bytes()) / 4 && process.CpuSeconds() - before < 0.001) break;
  }
  table.AddTime("From a cancel to idle cores, and its 64 MiB tensor freed", seconds, 200);
  table.Add("Memory then held above that of an idle server", 1.0 * kept / kMiB, " MiB");
}

bool MeasureReactions(Table& table) {
  const Matrix matrix(4 * kMiB);
  const Input input = matrix.input();
  Server server;
  const auto client = Connect(server, 0);
  Must(client->CheckHealth());
  absl::Status status;
  const double refusal = Seconds([&] {
    status = client->Apply("repeat('i j -> i j 1000000000') | reduce(sum)", {&input, 1}).status();
  });
  REAXIS_CHECK(absl::IsResourceExhausted(status));
  table.AddTime("Refusing 10^15 operations", refusal, 100);
  MeasureCancel(server, table);

  const double start = server.process().CpuSeconds();
  auto running =
      std::async(std::launch::async, [&] { return client->Apply(kEndless, {&input, 1}); });
  while (server.process().CpuSeconds() < start + 0.2 &&
         running.wait_for(10ms) == std::future_status::timeout) {
  }
  int exit_codes = 0;
  table.AddTime("From SIGTERM to exit, with a call that does not end",
                Seconds([&] { exit_codes |= server.process().Terminate(); }), 28'000);
  Server idle;
  table.Add("From SIGTERM to exit, when idle",
            1e3 * Seconds([&] { exit_codes |= idle.process().Terminate(); }), " ms");
  return exit_codes == 0 && absl::IsUnavailable(running.get().status());
}

}  // namespace
}  // namespace reaxis::bench

int main(int argc, char** argv) {
  int seconds = 120;
  int runs = 3;
  for (int i = 1; i < argc; i += 2) {
    const std::string_view name = argv[i];
    int& value = name == "--runs" ? runs : seconds;
    // An odd count has a median that is one of the runs.
    if ((name != "--runs" && name != "--seconds") || i + 1 == argc ||
        !absl::SimpleAtoi(argv[i + 1], &value) || value < 1 || runs % 2 == 0) {
      std::fputs("Usage: reaxis-load-bench [--seconds 120] [--runs 3, or any odd count]\n", stderr);
      return 2;
    }
  }
  reaxis::bench::Table table;
  bool kept = true;
  for (int run = 1; run <= runs; ++run) {
    std::fprintf(stderr, "run %d of %d\n", run, runs);
    kept &= reaxis::bench::MeasureCrowd(std::chrono::seconds(seconds), table);
    kept &= reaxis::bench::MeasureReactions(table);
  }
  table.Print();
  return kept ? EXIT_SUCCESS : EXIT_FAILURE;
}
