// reaxis-wire-bench: remote float32 transposes beside a bare loopback socket that moves the same
// bytes. Each server is another process and each caller has its own connection. The ways take
// turns, after a round to warm up, on buffers that have been touched.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <latch>
#include <optional>
#include <string>
#include <thread>

#include "bench/service/peers.h"
#include "bench/service/search.h"
#include "bench/service/timing.h"
#include "reaxis/client.h"
#include "tests/server/process.h"

namespace reaxis::bench {
namespace {

using testing::Process;
using Samples = std::vector<double>;
// One call of one caller.
using Call = std::function<void()>;

struct Load {
  Index size;
  int callers;
  int rounds;
  int calls;  // Of each caller in each round.
};

constexpr Load kLoads[] = {
    {4 * kKiB, 1, 20, 200}, {4 * kKiB, 8, 10, 100}, {4 * kKiB, 64, 5, 40},
    {kMiB, 1, 20, 40},      {kMiB, 8, 10, 10},      {kMiB, 64, 4, 5},
    {256 * kMiB, 1, 15, 1}, {256 * kMiB, 8, 3, 1},  {2560 * kMiB, 1, 3, 1},
};

class BufferSink final : public Sink {
 public:
  explicit BufferSink(std::span<std::byte> bytes) : bytes_(bytes) {}

  Access access() const override { return Access::kMemory; }
  absl::Status Begin(std::span<const OutputSpec>) override { return absl::OkStatus(); }
  std::span<std::byte> memory(int) override { return bytes_; }
  absl::Status Write(int, Index, const SharedBytes&) override { std::abort(); }

 private:
  std::span<std::byte> bytes_;
};

// Times each way of calling, which has a Call for each caller. The last way runs last.
std::vector<Samples> TakeTurns(const Load& load, const std::vector<std::vector<Call>>& ways) {
  std::vector<Samples> samples(ways.size(), Samples(load.rounds * load.callers * load.calls));
  for (int round = -1; round < load.rounds; ++round) {
    for (std::size_t way = 0; way < ways.size(); ++way) {
      std::latch ready(load.callers);
      std::vector<std::jthread> threads(load.callers);
      for (int caller = 0; caller < load.callers; ++caller) {
        threads[caller] = std::jthread([&, caller] {
          ready.arrive_and_wait();
          for (int call = 0; call < load.calls; ++call) {
            const int place = (std::max(round, 0) * load.callers + caller) * load.calls + call;
            samples[way][place] = Seconds(ways[way][caller]);
          }
        });
      }
    }
  }
  return samples;
}

// The three servers, and the ways to call them with one matrix.
class Bench {
 public:
  explicit Bench(Index size) : matrix_(size) {}

  const Matrix& matrix() const { return matrix_; }

  Call Socket(std::span<std::byte> down) const {
    return [this, down, socket = std::make_shared<BareSocket>(socket_port_)] {
      socket->Exchange(matrix_.bytes(), down);
    };
  }

  Call Echo() const { return GrpcEcho(echo_port_, matrix_.bytes()); }

  Call Remote(const char* chain, std::span<std::byte> result) const {
    const std::shared_ptr client = Client::Create({.addresses = {server_.address()}}).value();
    return [client, chain, result, input = matrix_.input()] {
      BufferSink sink(result);
      Must(client->Run(chain, {&input, 1}, sink, {}));
    };
  }

  // The whole process, from a file in the page cache to a discarded standard output.
  Call Cli() const {
    const auto file = std::make_shared<File>(File::CreateSpill(DefaultSpillFolder()).value());
    Must(file->WriteAt(0, matrix_.bytes()));
    REAXIS_CHECK(::fcntl(file->descriptor(), F_SETFD, 0) == 0);
    const Shape shape = matrix_.input().spec.shape;
    return [this, file, shape] {
      REAXIS_CHECK(
          Process({"sh", "-c", R"(exec "$0" "$@" >/dev/null)", testing::ProgramPath("reaxis"),
                   "permute", Cat("/dev/fd/", file->descriptor()), "--dtype", "float32", "--shape",
                   Cat(shape[0], ",", shape[1]), "--axes", "1,0", "--server", server_.address(),
                   "-o", "-"})
              .Wait() == 0);
    };
  }

 private:
  const Matrix matrix_;
  const testing::Server server_;
  Process socket_{{testing::ProgramPath("reaxis-wire-bench"), "--serve-socket"}};
  Process echo_{{testing::ProgramPath("reaxis-wire-bench"), "--serve-echo"}};
  const int socket_port_ = std::stoi(socket_.ReadLine().value());
  const int echo_port_ = std::stoi(echo_.ReadLine().value());
};

struct Row {
  Samples socket;
  Samples echo;  // Only where one message holds the matrix.
  Samples ours;
};

Row MeasureTranspose(const Load& load) {
  const Bench bench(load.size);
  const bool echoes = load.size <= kMiB;
  std::vector<Buffer> results;
  std::vector<std::vector<Call>> ways(echoes ? 3 : 2);
  for (int caller = 0; caller < load.callers; ++caller) {
    const std::span result = results.emplace_back(TouchedBuffer(load.size)).bytes;
    ways.front().push_back(bench.Socket(result));
    if (echoes) ways[1].push_back(bench.Echo());
    ways.back().push_back(bench.Remote("permute(1,0)", result));
  }
  const std::vector<Samples> samples = TakeTurns(load, ways);
  for (const Buffer& result : results) REAXIS_CHECK(bench.matrix().IsTransposeAt(0, result.bytes));
  return {samples.front(), echoes ? samples[1] : Samples(), samples.back()};
}

Samples MeasureFlight(const std::string& command, const Load& load) {
  const int calls = std::max(load.rounds * load.calls / 4, 1);
  Process peer({"sh", "-c", Cat("exec ", command, " ", load.size, " ", load.callers, " ", calls)});
  Samples samples;
  while (const std::optional<std::string> line = peer.ReadLine()) {
    samples.push_back(std::stod(*line));
  }
  REAXIS_CHECK(peer.Wait() == 0);
  return samples;
}

std::string Milliseconds(double seconds) {
  const int decimals = seconds < 1e-3 ? 3 : seconds < 1e-2 ? 2 : seconds < 0.1 ? 1 : 0;
  char text[32];
  std::snprintf(text, sizeof(text), "%.*f", decimals, seconds * 1e3);
  return text;
}

std::string Cell(const Samples& samples) {
  if (samples.empty()) return "";
  return Cat(Milliseconds(Median(samples)), " (", Milliseconds(Percentile(samples, 0.99)), ")");
}

void PrintLoads(const std::string& flight, Index largest) {
  std::puts(
      "Milliseconds for a call: the median, and the 99th percentile in brackets.\n\n"
      "| Size | Callers | Bare socket | gRPC echo | reaxis | Arrow Flight and NumPy | Socket / "
      "reaxis |\n|---|--:|--:|--:|--:|--:|--:|");
  for (const Load& load : kLoads) {
    if (load.size * load.callers > largest) continue;
    const Row row = MeasureTranspose(load);
    const Samples peer = flight.empty() ? Samples() : MeasureFlight(flight, load);
    std::printf("| %s | %d | %s | %s | %s | %s | %.2f |\n", FormatBytes(load.size).c_str(),
                load.callers, Cell(row.socket).c_str(), Cell(row.echo).c_str(),
                Cell(row.ours).c_str(), Cell(peer).c_str(), Median(row.socket) / Median(row.ours));
    std::fflush(stdout);
  }
}

void PrintTarget(const char* what, const Samples& ours, const char* peers_name, const Samples& peer,
                 double most) {
  const double ratio = Median(ours) / Median(peer);
  std::printf("| %s | %s | %s | %s | %.2f | %.2f%s |\n", what, Milliseconds(Median(ours)).c_str(),
              peers_name, Milliseconds(Median(peer)).c_str(), ratio, most,
              ratio <= most ? "" : ", missed");
}

void PrintSearches() {
  ResidentSearch search;
  for (const Index queries : {32, 1}) {
    std::vector<Tensor> here;
    std::vector<Tensor> there;
    const std::vector<Samples> times = TakeTurns(
        {.callers = 1, .rounds = 10, .calls = 5},
        {{[&] { here = search.InProcess(queries); }}, {[&] { there = search.OnServer(queries); }}});
    REAXIS_CHECK(std::ranges::equal(here, there, [](const Tensor& a, const Tensor& b) {
      return std::ranges::equal(a.data.bytes, b.data.bytes);
    }));
    PrintTarget(Cat("Ten nearest of a resident [200000,256] to [", queries, ",256]").c_str(),
                times[1], "in process", times[0], 1.2);
  }
}

void PrintSmallCall() {
  const Row small = MeasureTranspose(kLoads[0]);
  PrintTarget("Transpose of 4 KiB", small.ours, "gRPC echo", small.echo, 1.3);
}

void PrintLargeCalls() {
  constexpr Load kLarge{256 * kMiB, 1, 15, 1};
  const Bench bench(kLarge.size);
  const Buffer result = TouchedBuffer(kLarge.size);
  float sum = 0;
  const std::span sums_bytes = std::as_writable_bytes(std::span(&sum, 1));
  const std::vector<Samples> times =
      TakeTurns(kLarge, {{bench.Socket(result.bytes)},
                         {bench.Remote("permute(1,0)", result.bytes)},
                         {bench.Cli()},
                         {bench.Socket(sums_bytes)},
                         {bench.Remote("reduce(sum)", sums_bytes)}});
  REAXIS_CHECK(bench.matrix().IsTransposeAt(0, result.bytes));
  double exact = 0;
  const Tensor input{.data = {bench.matrix().bytes()}};
  for (const float value : input.values<float>()) exact += value;
  REAXIS_CHECK(std::abs(sum / exact - 1) < 1e-6);
  PrintTarget("Transpose of [8192,8192]", times[1], "bare socket", times[0], 1 / 0.7);
  PrintTarget("The same by the CLI, from a file", times[2], "bare socket", times[0], 1 / 0.5);
  PrintTarget("Sum of [8192,8192]", times[4], "bare upload", times[3], 1.25);
}

int Main(std::span<const std::string> arguments) {
  constexpr std::array kParts = {"small", "search", "large", "callers"};
  std::string flight;
  std::string only;
  Index largest = 2560 * kMiB;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    if (arguments[i] == "--serve-socket") ServeBareSocket();
    if (arguments[i] == "--serve-echo") ServeGrpcEcho();
    const std::string value = i + 1 < arguments.size() ? arguments[i + 1] : "";
    if (arguments[i] == "--flight" && !value.empty()) {
      flight = value;
    } else if (arguments[i] == "--only" && std::ranges::count(kParts, value) > 0) {
      only = value;
    } else if (arguments[i] == "--largest" && ParseBytes(value).ok()) {
      largest = *ParseBytes(value);
    } else {
      std::fputs(
          "Usage: reaxis-wire-bench [--flight COMMAND] [--only PART] [--largest SIZE]\n"
          "  --flight   Runs bench/flight_peer.py.\n"
          "  --only     small, search or large, of the first table; or callers, the second.\n"
          "  --largest  Leaves out of the second table the rows whose callers together send more.\n"
          "             The largest row needs 12 GiB of memory.\n",
          stderr);
      return 2;
    }
  }
  const auto runs = [&](std::string_view part) { return only.empty() || only == part; };
  if (only != "callers") {
    std::puts("| One caller | ms | Beside | ms | Ratio | At most |\n|---|--:|---|--:|--:|--:|");
    if (runs("small")) PrintSmallCall();
    if (runs("search")) PrintSearches();
    if (runs("large")) PrintLargeCalls();
    std::puts("");
  }
  if (runs("callers")) PrintLoads(flight, largest);
  return 0;
}

}  // namespace
}  // namespace reaxis::bench

int main(int argc, char** argv) {
  return reaxis::bench::Main(std::vector<std::string>(argv + 1, argv + argc));
}
