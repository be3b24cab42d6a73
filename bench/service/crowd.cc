#include "bench/service/crowd.h"

#include <atomic>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <thread>

#include "absl/strings/str_replace.h"
#include "bench/service/kserve_caller.h"
#include "core/io/npy_header.h"

namespace reaxis::bench {
namespace {

namespace fs = std::filesystem;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""s;

constexpr Index kMix[] = {4 * kKiB, 256 * kKiB, kMiB,      2 * kMiB,
                          4 * kMiB, 8 * kMiB,   16 * kMiB, 32 * kMiB};
// From here on a matrix is streamed, so its caller can keep the server waiting.
constexpr int kFirstStreamed = 3;
constexpr int kCrowd = 256;
constexpr int kRude = 13;  // Of each kind.
constexpr auto kStallTimeout = 2s;
constexpr const char* kPipeline = "turn";

enum class Manner { kPolite, kCancels, kStalls };

// A folder whose pipeline transposes, if its program and its resident tensor are of one version.
class ChangingFolder {
 public:
  ChangingFolder() {
    REAXIS_CHECK(::mkdtemp(root_.data()) != nullptr);
    for (const int version : {0, 1}) {
      const fs::path folder = fs::path(root_) / Cat(version);
      const int scale = 2 << version;
      const std::vector<float> scales(kMiB, static_cast<float>(scale));
      fs::create_directory(folder);
      std::ofstream(folder / Cat(kPipeline, ".chain"))
          << "map(x * @scales[-1] / " << scale << ") | permute(1,0)";
      std::ofstream tensor(folder / "scales.npy");
      tensor << MakeNpyHeader({DType::kFloat32, {kMiB}});
      tensor.write(reinterpret_cast<const char*>(scales.data()), kMiB * sizeof(float));
    }
    Change();
  }
  ChangingFolder(const ChangingFolder&) = delete;
  ChangingFolder& operator=(const ChangingFolder&) = delete;
  ~ChangingFolder() { fs::remove_all(root_); }

  std::string path() const { return root_ + "/current"; }

  void Change() {
    fs::create_symlink(Cat(changes_++ % 2), root_ + "/next");
    fs::rename(root_ + "/next", path());
  }

 private:
  std::string root_ = DefaultSpillFolder() + "/reaxis-bench-XXXXXX";
  int changes_ = 0;
};

struct Service {
  Service(Traffic traffic, Index memory_limit) {
    testing::Words flags = {"--memory-limit", Cat(memory_limit), "--stall-timeout",
                            Cat(kStallTimeout.count())};
    if (traffic == Traffic::kPipelines) {
      flags.insert(flags.end(),
                   {"--pipelines", folder.emplace().path(), "--kserve-listen", "127.0.0.1:0",
                    "--kserve-max-message", Cat(std::ranges::max(kMix) + kMiB)});
    }
    testing::Process& process = server.emplace(flags).process();
    if (folder) kserve = absl::StrReplaceAll(process.ReadLine().value(), {{"kserve on ", ""}});
  }

  int CountInLog(std::string_view text) const {
    const std::string log = server->Log();
    int count = 0;
    for (std::size_t at = log.find(text); at != log.npos; at = log.find(text, at + 1)) ++count;
    return count;
  }

  std::optional<ChangingFolder> folder;
  std::optional<testing::Server> server;
  std::string kserve;  // Its address, if it is served.
};

struct Tally {
  std::atomic<Index> bytes = 0;  // Of polite calls that ended in time.
  std::atomic<Index> calls = 0;
  std::atomic<Index> refused = 0;  // As busy, after every retry.
  std::atomic<Index> failed = 0;   // In any other way.
  std::atomic<Index> wrong_chunks = 0;
  std::atomic<Index> cancelled = 0;
  std::atomic<Index> cut_off = 0;
  double slowest_health = 0;

  void CountPolite(const Matrix& matrix, const absl::Status& status) {
    if (status.ok()) {
      bytes += std::ssize(matrix.bytes());
      ++calls;
    } else if (absl::IsResourceExhausted(status)) {
      ++refused;
    } else {
      std::fprintf(stderr, "%s\n", status.ToString().c_str());
      ++failed;
    }
  }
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
void KeepCalling(const Service& service, std::span<const Matrix> mix, int number, Manner manner,
                 Clock::time_point end, Tally& tally) {
  const auto client = Connect(*service.server);
  const RemoteCall call =
      service.folder ? RemoteCall{.pipeline = kPipeline} : RemoteCall{.chain = "permute(1,0)"};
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
    const absl::Status status = client->RunCall(call, {&input, 1}, sink, options);
    if (Clock::now() >= end) break;
    if (manner == Manner::kCancels) {
      tally.cancelled += absl::IsAborted(status) ? 1 : 0;
    } else if (manner == Manner::kStalls) {
      tally.cut_off += absl::IsCancelled(status) ? 1 : 0;
    } else {
      tally.CountPolite(matrix, status);
    }
  }
}

// The same through KServe, where a caller cancels by a deadline of some milliseconds.
void KeepInferring(const Service& service, std::span<const Matrix> mix, int number, Manner manner,
                   Clock::time_point end, Tally& tally) {
  const KserveCaller caller(service.kserve);
  std::mt19937 random(number);
  for (int turn = number / 2; Clock::now() < end; ++turn) {
    const Matrix& matrix = mix[turn % mix.size()];
    const std::chrono::milliseconds patience =
        manner == Manner::kCancels ? random() % 200 * 1ms : 60s;
    const absl::StatusOr<std::string> result = caller.Infer(kPipeline, matrix, patience);
    if (result.ok() && (result->size() != matrix.bytes().size() ||
                        !matrix.IsTransposeAt(0, std::as_bytes(std::span(*result))))) {
      ++tally.wrong_chunks;
    }
    if (Clock::now() >= end) break;
    if (manner == Manner::kCancels) {
      tally.cancelled += absl::IsDeadlineExceeded(result.status()) ? 1 : 0;
    } else {
      tally.CountPolite(matrix, result.status());
    }
  }
}

void RunCallers(Service& service, std::span<const Matrix> mix, int callers, int rude,
                std::chrono::seconds length, Tally& tally) {
  const auto probe = Connect(*service.server, 0);
  Must(probe->CheckHealth());
  const Clock::time_point end = Clock::now() + length;
  std::vector<std::jthread> threads(callers);
  for (int i = 0; i < callers; ++i) {
    const Manner manner = i < rude       ? Manner::kCancels
                          : i < 2 * rude ? Manner::kStalls
                                         : Manner::kPolite;
    const bool infers = !service.kserve.empty() && i % 2 == 1 && manner != Manner::kStalls;
    threads[i] = std::jthread(infers ? KeepInferring : KeepCalling, std::cref(service), mix, i,
                              manner, end, std::ref(tally));
  }
  for (; Clock::now() < end; std::this_thread::sleep_for(200ms)) {
    tally.slowest_health =
        std::max(tally.slowest_health, Seconds([&] { Must(probe->CheckHealth()); }));
    if (!service.folder) continue;
    service.folder->Change();
    service.server->process().Reload();
  }
}

}  // namespace

std::unique_ptr<Client> Connect(const testing::Server& server, int retries) {
  return Client::Create({.addresses = {server.address()}, .retries = retries}).value();
}

bool MeasureCrowd(Traffic traffic, std::chrono::seconds length, Table& table) {
  const std::vector<Matrix> mix(std::begin(kMix), std::end(kMix));
  Index asked = 0;
  for (const Index size : kMix) asked += size * kCrowd / std::ssize(kMix);
  const Index limit = asked / 4 / kMiB * kMiB;
  Service service(traffic, limit);
  testing::Process& process = service.server->process();

  // The few go before and after, so that a drift in the machine's speed cancels out.
  const std::chrono::seconds short_length = std::max<std::chrono::seconds>(length / 8, 1s);
  Tally few;
  Tally crowd;
  RunCallers(service, mix, 4, 0, short_length, few);
  RunCallers(service, mix, kCrowd, kRude, length, crowd);
  RunCallers(service, mix, 4, 0, short_length, few);
  const Index peak = process.PeakMemory();
  const bool bounded = peak <= limit + 128 * kMiB;
  const Index faults = few.wrong_chunks + few.failed + crowd.wrong_chunks + crowd.failed +
                       service.CountInLog("the reload failed");

  const double few_rate = 1.0 * few.bytes / kMiB / (2 * short_length.count());
  const double crowd_rate = 1.0 * crowd.bytes / kMiB / length.count();
  table.Add("Input completed by 4 polite callers", few_rate, " MiB/s");
  table.Add("Input completed in the crowd of 256", crowd_rate, " MiB/s");
  table.Add("Their ratio", crowd_rate / few_rate, "", {.text = "at least 0.8", .least = 0.8});
  table.Add("Polite calls completed in the crowd", crowd.calls, "");
  table.Add("Polite calls told to retry later, four times", crowd.refused, "");
  table.Add("Calls cancelled by their callers", crowd.cancelled, "");
  table.Add("Stalled calls cut off", crowd.cut_off, "");
  table.Add("Calls of Apply completed", service.CountInLog("method=Apply code=OK"), "");
  if (service.folder) {
    table.Add("Calls of KServe completed", service.CountInLog("method=ModelInfer code=OK"), "");
    table.Add("Reloads", service.CountInLog(" reloaded "), "");
  }
  table.Add("Wrong chunks and other failures", faults, "",
            {.text = "0", .most = 0, .is_promise = true});
  table.Add("Peak resident memory", 1.0 * peak / kMiB, " MiB",
            {.text = Cat("at most ", limit / kMiB, " + 128 MiB"),
             .most = 1.0 * limit / kMiB + 128,
             .is_promise = true});
  table.AddTime("Slowest health check", crowd.slowest_health, 1000);
  return process.Terminate() == 0 && bounded && faults == 0;
}

}  // namespace reaxis::bench
