// reaxis-load-bench: a crowd of callers with chains, and another with pipelines, KServe and
// reloads; then the times in which the server refuses, cancels and stops. The figures are medians
// of several runs. Exits with 1 if the server breaks a promise other than one of speed in any run.

#include <future>
#include <string>
#include <thread>

#include "absl/strings/numbers.h"
#include "bench/service/crowd.h"
#include "bench/service/table.h"
#include "core/io/memory.h"

namespace reaxis::bench {
namespace {

using std::chrono_literals::operator""ms;
using testing::Server;

constexpr const char* kEndless = "repeat('i j -> i j 400000') | reduce(logsumexp)";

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
  using reaxis::bench::Table;
  using reaxis::bench::Traffic;
  Table chains;
  Table pipelines;
  Table reactions;
  bool kept = true;
  for (int run = 1; run <= runs; ++run) {
    std::fprintf(stderr, "run %d of %d\n", run, runs);
    kept &= MeasureCrowd(Traffic::kChains, std::chrono::seconds(seconds), chains);
    kept &= MeasureCrowd(Traffic::kPipelines, std::chrono::seconds(seconds), pipelines);
    kept &= reaxis::bench::MeasureReactions(reactions);
  }
  chains.Print("With chains");
  pipelines.Print("With pipelines, KServe and reloads");
  reactions.Print("Reaction");
  return kept ? EXIT_SUCCESS : EXIT_FAILURE;
}
