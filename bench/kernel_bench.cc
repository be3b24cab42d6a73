// reaxis-bench: times each case of a file against the fastest way to move as many bytes.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <regex>
#include <string>
#include <vector>

#include "CLI/CLI.hpp"
#include "absl/strings/str_split.h"
#include "bench/kernel_cases.h"
#include "bench/kernel_check.h"
#include "bench/memory_limits.h"
#include "core/base/machine.h"
#include "core/base/status.h"
#include "core/exec/workers.h"
#include "core/kernels/targets.h"
#include "core/ops/chain_text.h"
#include "core/tensor/buffer.h"
#include "nlohmann/json.hpp"
#include "reaxis/engine.h"
#include "tests/support/random.h"

namespace reaxis::testing {
namespace {

struct Options {
  std::string path;
  std::string filter;
  std::string target;
  int threads = UsableCores();
  int runs = 7;
  double scale = 1;
  bool skip_check = false;
  bool quick = false;
};

// Outputs that exist, and have been touched, before the clock starts.
class ReadySink final : public Sink {
 public:
  explicit ReadySink(std::vector<Buffer> buffers) : buffers_(std::move(buffers)) {}

  Access access() const override { return Access::kMemory; }
  absl::Status Begin(std::span<const OutputSpec>) override { return absl::OkStatus(); }
  std::span<std::byte> memory(int output) override { return buffers_[output].bytes; }
  absl::Status Write(int, Index, const SharedBytes&) override {
    return absl::InternalError("a sink in memory was written to");
  }

 private:
  std::vector<Buffer> buffers_;
};

// Touching fresh pages takes longer than most cases do, so all the cases share their buffers.
class TouchedBuffers {
 public:
  // The buffer is the caller's until `use` is asked for again.
  absl::StatusOr<Buffer> Get(const std::string& use, Index size) {
    Buffer& kept = buffers_[use];
    if (kept.data() == nullptr || std::ssize(kept.bytes) < size) {
      kept = {};
      REAXIS_ASSIGN_OR_RETURN(kept, AllocateBuffer(size + size / 4));
      std::memset(kept.data(), 1, kept.bytes.size());
    }
    Buffer part = kept;
    part.bytes = part.bytes.first(size);
    return part;
  }

 private:
  std::map<std::string, Buffer> buffers_;
};

// Runs the contestants in turn, `runs` times over, and returns the median time of each.
std::vector<double> Race(std::span<const std::function<void()>> contestants, int runs,
                         bool warms_up = true) {
  using Clock = std::chrono::steady_clock;
  // A quick one is repeated for this long, so that the clock's own cost does not count.
  constexpr auto kShortestTrial = std::chrono::milliseconds(2);
  std::vector<std::vector<double>> times(contestants.size());
  if (warms_up) std::ranges::for_each(contestants, [](const auto& contestant) { contestant(); });
  for (int run = 0; run < runs; ++run) {
    for (std::size_t number = 0; number < contestants.size(); ++number) {
      const Clock::time_point start = Clock::now();
      Index calls = 0;
      while (Clock::now() - start < kShortestTrial || calls == 0) {
        for (const Index goal = 2 * calls + 1; calls < goal; ++calls) contestants[number]();
      }
      times[number].push_back(std::chrono::duration<double>(Clock::now() - start).count() / calls);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& each : times) {
    std::ranges::sort(each);
    medians.push_back(each[each.size() / 2]);
  }
  return medians;
}

class Bench {
 public:
  // The limit keeps the machine's best instructions, whichever target the kernels are given.
  explicit Bench(const Options& options)
      : options_(options),
        engine_({.threads = options.threads}),
        workers_(options.threads),
        copy_loops_(CopyLoops()),
        read_loops_(ReadLoops()) {
    if (!options.target.empty()) UseTarget(options.target);
  }

  absl::StatusOr<nlohmann::ordered_json> Measure(const Case& each) {
    REAXIS_ASSIGN_OR_RETURN(const Chain chain, ParseChain(each.chain));
    Random random(1);
    std::vector<Tensor> tensors;
    std::vector<Input> inputs;
    std::vector<Operand> all = each.operands;
    all.insert(all.begin(), {"", each.spec});
    Index input_bytes = 0;
    for (const Operand& operand : all) {
      REAXIS_ASSIGN_OR_RETURN(const Buffer buffer,
                              buffers_.Get(Cat("input ", operand.name), DataBytes(operand.spec)));
      tensors.push_back(RandomTensor(random, operand, buffer));
      inputs.push_back(Input::FromBytes(operand.spec, tensors.back().data.bytes, operand.name));
      input_bytes += DataBytes(operand.spec);
    }
    REAXIS_ASSIGN_OR_RETURN(const Description description,
                            engine_.Describe(each.chain, inputs, Access::kMemory));
    std::vector<Buffer> buffers;
    std::vector<Tensor> outputs;
    Index output_bytes = 0;
    for (const OutputSpec& output : description.outputs) {
      REAXIS_ASSIGN_OR_RETURN(buffers.emplace_back(),
                              buffers_.Get(Cat("output ", output.name), DataBytes(output.spec)));
      // What an earlier case left there must not pass for this one's result.
      if (!options_.skip_check) std::ranges::fill(buffers.back().bytes, std::byte{1});
      outputs.push_back({output.name, output.spec, buffers.back().Share()});
      output_bytes += DataBytes(output.spec);
    }

    ReadySink sink(buffers);
    absl::Status status;
    std::vector<std::function<void()>> contestants = {
        [&] { status.Update(engine_.Run(each.chain, inputs, sink, {})); }};
    REAXIS_RETURN_IF_ERROR(AddLimits(chain, tensors, input_bytes, output_bytes, contestants));
    if (options_.quick) {
      // Only the limit that wins one trial goes on.
      const std::vector<double> trial = Race(std::span(contestants).subspan(1), 1, false);
      std::swap(contestants[1], contestants[1 + (std::ranges::min_element(trial) - trial.begin())]);
      contestants.resize(2);
    }
    const std::vector<double> times = Race(contestants, options_.runs);
    contestants.clear();
    REAXIS_RETURN_IF_ERROR(status);
    if (!options_.skip_check) {
      REAXIS_RETURN_IF_ERROR(CheckOutputs(engine_, chain, tensors, outputs));
    }

    const double limit = *std::min_element(times.begin() + 1, times.end());
    nlohmann::ordered_json operands = nlohmann::ordered_json::array();
    for (const auto& [name, spec, below] : each.operands) {
      operands.push_back({{"name", name},
                          {"dtype", ToText(spec.dtype)},
                          {"shape", std::vector<Index>(spec.shape.begin(), spec.shape.end())},
                          {"below", below}});
    }
    return nlohmann::ordered_json{
        {"suite", each.suite},
        {"case", each.name},
        {"seconds", times[0]},
        {"limit_seconds", limit},
        {"ratio", limit / times[0]},
        {"shape", std::vector<Index>(each.spec.shape.begin(), each.spec.shape.end())},
        {"operands", operands},
        {"passes", description.passes},
        {"threads", options_.threads},
        {"target", CurrentTarget()}};
  }

 private:
  // A chain that reduces is held to reading its inputs; any other to copying half of its input and
  // output together.
  absl::Status AddLimits(const Chain& chain, std::span<const Tensor> inputs, Index input_bytes,
                         Index output_bytes, std::vector<std::function<void()>>& contestants) {
    const bool reads = std::ranges::any_of(AllSteps(chain), [](const Step* step) {
      return step->name() == "reduce" || step->name() == "compare" || step->name() == "topk";
    });
    const Index size = reads ? input_bytes : (input_bytes + output_bytes) / 2;
    // A lone input is itself what is read, so that the job and the limit find as much of it in the
    // cache.
    const std::byte* from = inputs[0].data.bytes.data();
    std::byte* to = nullptr;
    if (!reads || inputs.size() > 1) {
      REAXIS_ASSIGN_OR_RETURN(const Buffer source, buffers_.Get("from", size));
      from = source.data();
    }
    if (!reads) {
      REAXIS_ASSIGN_OR_RETURN(const Buffer target, buffers_.Get("to", size));
      to = target.data();
    }
    const Index share = RoundUp(CeilDiv(size, options_.threads), 4096);
    for (const MemoryLoop loop : reads ? read_loops_ : copy_loops_) {
      contestants.emplace_back([=, this] {
        if (share >= size) return loop(from, to, size);
        std::atomic<Index> next = 0;
        workers_.Run(options_.threads, [&] {
          const Index start = std::min(next.fetch_add(share), size);
          loop(from + start, reads ? to : to + start, std::min(share, size - start));
        });
      });
    }
    return absl::OkStatus();
  }

  const Options& options_;
  Engine engine_;
  Workers workers_;
  TouchedBuffers buffers_;
  const std::vector<MemoryLoop> copy_loops_;
  const std::vector<MemoryLoop> read_loops_;
};

// One line for each case, for a person to read, and then the geometric mean and the worst case.
class Summary {
 public:
  void Add(const Case& each, const nlohmann::ordered_json& result) {
    const double ratio = ratios_.emplace_back(result["ratio"].get<double>());
    std::printf(
        "%.2f %7.2f ms  %s\n", ratio, result["seconds"].get<double>() * 1e3,
        Cat(each.name, " ", each.spec.dtype, " ", each.spec.shape, " ", each.chain.substr(0, 100))
            .c_str());
  }

  void Print() const {
    if (ratios_.empty()) return;
    double logarithms = 0;
    for (const double ratio : ratios_) logarithms += std::log(ratio);
    std::printf("geometric mean %.2f, worst %.2f\n", std::exp(logarithms / ratios_.size()),
                std::ranges::min(ratios_));
  }

 private:
  std::vector<double> ratios_;
};

// A case that the product refuses is reported as skipped. A wrong result fails the run.
int RunCases(const Options& options, const std::regex& filter) {
  Bench bench(options);
  Summary summary;
  std::ifstream file(options.path);
  int exit_code = 0;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.ends_with('\r')) line.pop_back();
    if (line.empty() || line.starts_with('#') || line.starts_with("suite\t")) continue;
    const absl::StatusOr<Case> each = ParseCase(absl::StrSplit(line, '\t'), options.scale);
    if (!each.ok()) {
      std::fputs(Cat(options.path, ":", number, ": ", each.status().message(), "\n").c_str(),
                 stderr);
      return 2;
    }
    if (!std::regex_search(each->name, filter)) continue;
    absl::StatusOr<nlohmann::ordered_json> result = bench.Measure(*each);
    if (!result.ok()) {
      const bool refused = absl::IsInvalidArgument(result.status());
      if (!refused) exit_code = 1;
      result = nlohmann::ordered_json{
          {"suite", each->suite},
          {"case", each->name},
          {refused ? "skipped" : "error", std::string(result.status().message())}};
    }
    if (options.quick && result->contains("ratio")) {
      summary.Add(*each, *result);
    } else {
      std::puts(result->dump().c_str());
    }
    std::fflush(stdout);
  }
  summary.Print();
  return exit_code;
}

}  // namespace
}  // namespace reaxis::testing

int main(int argc, char** argv) {
  reaxis::testing::Options options;
  CLI::App app("Prints one JSON line for each case: its time, and that of moving as many bytes.");
  app.add_option("CASES", options.path,
                 "Lines of suite, case, dtype, shape, chain and any operands, with tabs between. "
                 "An operand is NAME:DTYPE:SHAPE, with :N after it for indices below N. Without "
                 "operands, @y is a second tensor like the first")
      ->required()
      ->check(CLI::ExistingFile);
  app.add_option("--filter", options.filter, "Only cases whose name matches this expression");
  app.add_option("--threads", options.threads)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("--target", options.target, "The SIMD target of the kernels")
      ->check(CLI::IsMember(reaxis::SupportedTargets()));
  app.add_option("--scale", options.scale, "Multiplies the longest axis")
      ->check(CLI::PositiveNumber);
  const CLI::Option* runs =
      app.add_option("--runs", options.runs)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_flag("--no-check", options.skip_check, "Leaves out the reference, as when profiling");
  app.add_flag("--quick", options.quick,
               "For tuning: three runs, no check, and plain lines in place of JSON");
  try {
    app.parse(argc, argv);
    options.skip_check |= options.quick;
    if (options.quick && runs->empty()) options.runs = 3;
    return reaxis::testing::RunCases(options, std::regex(options.filter));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::regex_error& error) {
    std::fprintf(stderr, "--filter: %s\n", error.what());
    return 2;
  }
}
