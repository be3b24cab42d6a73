#include "core/exec/executor.h"

#include <utility>

#include "core/base/machine.h"
#include "core/base/overloaded.h"
#include "core/base/status.h"
#include "core/exec/inputs.h"
#include "core/exec/passes.h"
#include "core/images/images.h"
#include "core/io/chunked.h"
#include "core/kernels/targets.h"
#include "core/plan/cost.h"
#include "core/plan/images.h"

namespace reaxis {
namespace {

EngineOptions WithDefaults(EngineOptions options) {
  if (options.threads <= 0) options.threads = UsableCores();
  if (options.memory_limit <= 0) options.memory_limit = UsableMemory() / 2;
  if (options.spill_dir.empty()) options.spill_dir = DefaultSpillFolder();
  if (options.max_pixels <= 0) options.max_pixels = kDefaultMaxPixels;
  return options;
}

// How much of a run's time a pass takes, roughly.
double Weight(const Pass& pass) { return static_cast<double>(WorkOf(pass)); }

absl::Status RunPass(const Pass& pass, const PassContext& context) {
  if (pass.check) REAXIS_RETURN_IF_ERROR(RunRangeCheck(*pass.check, context.stores));
  const Overloaded runner_for = {
      [](const PlainCopy&) { return &RunCopyPass; },
      [](const FoldPlan& fold) {
        if (fold.by) return &RunLabelPass;
        return fold.pairs ? &RunPairsPass : &RunFoldPass;
      },
      [](const GatherPlan&) { return &RunGatherPass; },
      [](const OrderPlan& order) { return order.merged ? &RunMergePass : &RunOrderPass; },
      [](const ResamplePlan&) { return &RunResamplePass; },
      [](const RowsPlan&) { return &RunRowsPass; },
      [](const ScanPlan&) { return &RunScanPass; },
      [](const Suppress&) { return &RunSuppressPass; },
  };
  return std::visit(runner_for, pass.kind)(pass, context);
}

// The inputs with a decoder of this run for each image, or none if there is no image.
std::vector<Input> StartDecoding(const Plan& plan, std::span<const Input> inputs, BufferPool& pool,
                                 TaskRunner& runner) {
  const auto share_two = [&runner](Index bytes, absl::FunctionRef<void(Index)> task) {
    return runner.Share(2, bytes, [&](TaskQueue& queue) { queue.ForEach(task); });
  };
  std::vector<Input> decoded;
  for (StoreId id = 0; id < std::ssize(inputs); ++id) {
    const Image* image = Image::Of(inputs[id]);
    if (image == nullptr) continue;
    if (decoded.empty()) decoded.assign(inputs.begin(), inputs.end());
    decoded[id].store =
        image->Decode({PixelsRead(plan, id, image->header().stored), &pool,
                       [&runner] { return runner.Check(); }, runner.threads(), share_two});
  }
  return decoded;
}

}  // namespace

Executor::Executor(const EngineOptions& options)
    : options_(WithDefaults(options)),
      pool_(options_.memory_limit),
      workers_(std::make_unique<Workers>(options_.threads)) {}

Executor::~Executor() = default;

int Executor::StartThreads() { return workers_->Start(); }

Limits Executor::limits() const {
  return {options_.memory_limit, options_.spill_limit > 0 ? options_.spill_limit : kMaxIndex,
          options_.threads};
}

absl::StatusOr<Plan> Executor::MakePlan(const Chain& chain, std::span<const Input> inputs,
                                        Access sink, const Limits& limits,
                                        std::function<absl::Status()> interrupt,
                                        std::span<const ChunkLayout> output_chunks) {
  REAXIS_RETURN_IF_ERROR(CheckSizes(inputs));
  absl::InlinedVector<InputSpec, 2> specs;
  for (const Input& input : inputs) {
    REAXIS_ASSIGN_OR_RETURN(specs.emplace_back(), SpecOf(chain, input));
  }
  std::vector<const ChunkLayout*> input_chunks;
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    const ChunkedStore* chunks = ChunksOf(inputs[number]);
    if (chunks == nullptr) continue;
    input_chunks.resize(inputs.size());
    input_chunks[number] = &chunks->layout();
  }
  REAXIS_ASSIGN_OR_RETURN(ResolvedChain resolved, Resolve(chain, specs));
  return PlanChain(std::move(resolved), {inputs, sink, limits, &FoldStateBytes,
                                         std::move(interrupt), input_chunks, output_chunks});
}

absl::Status Executor::Run(const Plan& plan, std::span<const Input> inputs, Sink& sink,
                           const RunOptions& options) {
  REAXIS_RETURN_IF_ERROR(CheckData(inputs));
  TaskRunner runner(*workers_, options);
  const std::vector<Input> decoded = StartDecoding(plan, inputs, pool_, runner);
  RunStores stores(plan, decoded.empty() ? inputs : decoded, sink, pool_, options_.spill_dir,
                   runner);
  REAXIS_RETURN_IF_ERROR(runner.Check());
  REAXIS_RETURN_IF_ERROR(sink.Begin(plan.outputs));

  double total = 0;
  for (const Pass& pass : plan.passes) total += Weight(pass);
  double done = 0;
  double weight = 0;
  for (int number = 0; number < std::ssize(plan.passes); ++number) {
    const Pass& pass = plan.passes[number];
    weight += Weight(pass);
    const auto progress = [&](double fraction) {
      if (options.progress) options.progress((done + fraction * weight) / total);
    };
    const PassContext context{plan, stores, runner, progress};
    REAXIS_RETURN_IF_ERROR(stores.BeginPass(number));
    REAXIS_RETURN_IF_ERROR(RunPass(pass, context));
    stores.EndPass(number);
    // A pass on demand does its work within a later one.
    if (pass.readers == 0) done += std::exchange(weight, 0);
  }
  if (options.progress && plan.passes.empty()) options.progress(1);
  return stores.FinishInputs();
}

std::string_view Executor::InstructionSet() { return CurrentTarget(); }

}  // namespace reaxis
