#include "client/cli/each.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <set>
#include <utility>

#include "client/cli/runner.h"
#include "client/cli/terminal.h"
#include "core/base/machine.h"
#include "core/base/status.h"
#include "core/images/images.h"
#include "core/tensor/dtype.h"

namespace reaxis::cli {
namespace {

struct Item {
  std::string label;
  std::vector<Input> inputs;
};

// The results, one after the other. Threads write their own parts of it at once.
struct Results final : ByteWriter {
  // They take `memory` if that is all that they need, and otherwise spill as file formats do.
  Results(Index memory, SpoolSpace& shared)
      : own("", /*spill_limit=*/0, memory), spool(memory > 0 ? own : shared) {}

  bool seekable() const override { return true; }
  absl::Status WriteAt(Index offset, std::span<const std::byte> bytes) override {
    const std::lock_guard lock(mutex);
    return spool.WriteAt(offset, bytes);
  }

  std::mutex mutex;
  SpoolSpace own;
  Spool spool;
};

absl::StatusOr<std::vector<Item>> ListItems(const Chain& chain, const Inputs& inputs) {
  std::vector<Item> items;
  for (const InputFile& file : inputs.files) {
    for (const Member* member : file.picked) {
      REAXIS_ASSIGN_OR_RETURN(Input input, file.Open(*member));
      Item& item = items.emplace_back(Item{file.Label(*member), {std::move(input)}});
      item.inputs.insert(item.inputs.end(), inputs.named.begin(), inputs.named.end());
      inputs.folder.AddTensors(chain, item.inputs);
    }
  }
  if (items.empty()) return Invalid("the inputs hold no tensor");
  return items;
}

// Whether both are images, of which one is grey or has alpha or 16 bits, and the other not.
bool DifferInPixels(const Input& one, const Input& other) {
  const auto pixel = [](const TensorSpec& spec) {
    return std::pair(spec.dtype, spec.shape.size() == 2 ? 1 : spec.shape[2]);
  };
  return Image::Of(one) != nullptr && Image::Of(other) != nullptr &&
         pixel(one.spec) != pixel(other.spec);
}

// The one result that the chain must give for every item.
absl::StatusOr<OutputSpec> CommonResult(Runner& runner, const Program& program,
                                        std::span<const Item> items, bool quiet) {
  std::optional<OutputSpec> first;
  std::set<std::string> noted;
  for (const Item& item : items) {
    const auto resolved = runner.Resolve(program, item.inputs);
    if (!resolved.ok()) return WithContext(item.label, resolved.status());
    if (resolved->outputs.size() != 1) {
      return Invalid("--each must give one result, and it gives ", resolved->outputs.size());
    }
    if (!quiet) SaySurprises(*resolved, noted);
    if (!first) first = resolved->outputs[0];
    if (const TensorSpec& spec = resolved->outputs[0].spec; spec != first->spec) {
      const bool needs_rgb = DifferInPixels(items[0].inputs[0], item.inputs[0]);
      return Invalid("--each gives ", spec, " for ", item.label, ", and ", first->spec, " for ",
                     items[0].label, "; the dtypes and shapes must match",
                     needs_rgb ? ", and rgb() gives all images the same channels" : "");
    }
  }
  return *first;
}

// Moves the first axis of the batch to --axis.
absl::StatusOr<Chain> MoveFirstAxis(const Request& request, const TensorSpec& batch) {
  const Index rank = Rank(batch.shape);
  if (request.axis < -rank || request.axis >= rank) {
    return Invalid("--axis ", request.axis,
                   " is out of range for the results of --each; it may be ", -rank, " to ",
                   rank - 1);
  }
  Indices axes = AllAxes(rank);
  std::rotate(axes.begin(), axes.begin() + 1, axes.begin() + 1 + (request.axis + rank) % rank);
  return ChainOf({Step("permute", {{"axes", axes}})});
}

// An image is decoded by one thread, so several run side by side, as far as they fit in `memory`.
// Other files go one at a time, each on all threads, and their stores are not shared.
Index RunsAtOnce(const Inputs& inputs, std::span<const Item> items, int threads, Index memory) {
  constexpr Index kMemoryForBoxes = Index{8} << 20;
  const auto is_shareable = [](const InputFile& file) {
    return file.contents.format->name == "npy" || Image::Of(*file.picked[0]->tensor) != nullptr;
  };
  if (!std::ranges::all_of(inputs.named_files, is_shareable)) return 1;
  Index most_needed = 0;
  for (const Item& item : items) {
    if (Image::Of(item.inputs[0]) == nullptr) return 1;
    for (const Input& input : item.inputs) {
      const Image* image = Image::Of(input);
      if (image == nullptr) continue;
      most_needed = std::max(most_needed, image->DecoderMemory() + image->size());
    }
  }
  const Index wanted = std::min<Index>(threads > 0 ? threads : UsableCores(), std::ssize(items));
  return std::clamp<Index>(memory / (most_needed + kMemoryForBoxes), 1, wanted);
}

// Calls `run` for each number below `count`, on so many threads. Of several errors it returns that
// of the lowest number, so the message does not depend on the threads.
absl::Status RunSideBySide(Index count, Index threads, const ProgressFunction& progress,
                           absl::FunctionRef<absl::Status(Index)> run) {
  std::vector<absl::Status> outcomes(count);
  std::atomic<Index> next = 0;
  const auto work = [&](bool tells) {
    for (Index number = next++; number < count; number = next++) {
      outcomes[number] = run(number);
      if (!outcomes[number].ok()) next = count;
      if (tells && progress) progress(static_cast<double>(number + 1) / count);
    }
  };
  // Where the system allows no more threads, a helper is deferred, and then finds nothing left.
  std::vector<std::future<void>> helpers;
  while (std::ssize(helpers) + 1 < threads) helpers.push_back(std::async(work, false));
  work(true);
  for (std::future<void>& helper : helpers) helper.get();
  const auto failed = std::ranges::find_if_not(outcomes, &absl::Status::ok);
  return failed == outcomes.end() ? absl::OkStatus() : *failed;
}

}  // namespace

absl::StatusOr<Batch> RunOnEach(const Request& request, const Chain& chain, const Inputs& inputs,
                                std::unique_ptr<Client> client, SpoolSpace& space,
                                Index memory_limit, Timings& timings) {
  REAXIS_ASSIGN_OR_RETURN(const std::vector<Item> items, ListItems(chain, inputs));
  const Index for_batch = memory_limit / 4;
  const Index runs = RunsAtOnce(inputs, items, request.engine.threads, memory_limit - for_batch);
  EngineOptions share = request.engine;
  share.memory_limit = CeilDiv(memory_limit - for_batch, runs);
  share.spill_limit = CeilDiv(share.spill_limit, runs);
  Runner runner(std::move(client), share, timings);
  const Program program{chain, request.text, request.pipeline};

  REAXIS_ASSIGN_OR_RETURN(const OutputSpec result,
                          CommonResult(runner, program, items, request.quiet));
  TensorSpec spec = result.spec;
  spec.shape.insert(spec.shape.begin(), std::ssize(items));
  REAXIS_ASSIGN_OR_RETURN(const Index size, ByteSize(spec));
  REAXIS_ASSIGN_OR_RETURN(Chain join, MoveFirstAxis(request, spec));
  const Index memory = size <= for_batch ? size : 0;
  const auto results = std::make_shared<Results>(memory, space);
  REAXIS_RETURN_IF_ERROR(results->spool.GrowTo(size));

  ProgressBar bar("working", !request.quiet);
  REAXIS_RETURN_IF_ERROR(RunSideBySide(std::ssize(items), runs, bar.AddPart(size), [&](Index i) {
    WriterSink sink(*results, {&result, 1}, {i * DataBytes(result.spec)});
    const absl::Status status =
        runner.Run(program, items[i].inputs, sink, {}, DataBytes(result.spec));
    const bool is_named = FromAbsl(status.message()).starts_with(items[i].label);
    return is_named ? status : WithContext(items[i].label, status);
  }));
  return Batch{{.spec = std::move(spec), .store = std::shared_ptr<Store>(results, &results->spool)},
               std::move(join),
               memory};
}

}  // namespace reaxis::cli
