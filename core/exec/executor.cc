#include "core/exec/executor.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

#include "core/base/machine.h"
#include "core/base/status.h"
#include "core/exec/passes.h"
#include "core/kernels/convert.h"
#include "core/kernels/targets.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

EngineOptions WithDefaults(EngineOptions options) {
  if (options.threads <= 0) options.threads = UsableCores();
  if (options.memory_limit <= 0) options.memory_limit = UsableMemory() / 2;
  if (options.spill_dir.empty()) options.spill_dir = DefaultSpillFolder();
  return options;
}

std::string Label(const Input& input, std::size_t number) {
  return input.name.empty() ? Cat("input ", number) : Cat("input @", Printable(input.name));
}

bool GivesAxes(const Chain& chain, const Input& input) {
  return !input.name.empty() && std::ranges::any_of(chain.steps, [&](const Step& step) {
    const auto* permute = std::get_if<PermuteStep>(&step);
    return permute != nullptr && permute->axes_from == input.name;
  });
}

// The elements of a short list of integers that can be read now and again later.
absl::StatusOr<std::optional<Indices>> ReadAxes(const Input& input) {
  const TensorSpec& spec = input.spec;
  if (!IsInteger(spec.dtype) || spec.shape.size() != 1 || spec.shape[0] < 0 ||
      spec.shape[0] > kMaxRank) {
    return std::nullopt;
  }
  const Index count = spec.shape[0];
  if (count == 0) return Indices();
  if (!input.store || input.store->access() == Access::kSequential) return std::nullopt;
  std::byte stored[kMaxRank * sizeof(Index)];
  std::byte swapped[kMaxRank * sizeof(Index)];
  REAXIS_RETURN_IF_ERROR(input.store->Read(0, std::span(stored, DataBytes(spec))));
  const bool swaps = input.big_endian && ElementSize(spec.dtype) > 1;
  if (swaps) SwapBytes(spec.dtype, stored, swapped, count);
  Indices axes(count);
  Converter(spec.dtype, DType::kInt64)(swaps ? swapped : stored,
                                       reinterpret_cast<std::byte*>(axes.data()), count);
  return axes;
}

// How much of a run's time a pass takes, roughly.
double Weight(const Pass& pass) {
  return static_cast<double>(ElementCount(pass.extents())) * ElementSize(pass.views[0].dtype);
}

}  // namespace

Executor::Executor(const EngineOptions& options)
    : options_(WithDefaults(options)),
      pool_(options_.memory_limit),
      workers_(std::make_unique<Workers>(options_.threads)) {}

Executor::~Executor() = default;

Limits Executor::limits() const {
  return {options_.memory_limit, options_.spill_limit > 0 ? options_.spill_limit : kMaxIndex};
}

absl::StatusOr<Plan> Executor::MakePlan(const Chain& chain, std::span<const Input> inputs,
                                        Access sink, const Limits& limits) {
  absl::InlinedVector<InputSpec, 2> specs;
  for (const Input& input : inputs) {
    // Resolve reports a shape that has no size.
    const absl::StatusOr<Index> size = ByteSize(input.spec);
    if (size.ok() && input.store && input.store->size() != *size) {
      return Invalid(Label(input, specs.size()), ": ", input.spec, " needs ", *size,
                     " bytes of data, but has ", input.store->size());
    }
    specs.push_back({input.name, input.spec});
    if (GivesAxes(chain, input)) {
      REAXIS_ASSIGN_OR_RETURN(specs.back().values, ReadAxes(input));
    }
  }
  REAXIS_ASSIGN_OR_RETURN(ResolvedChain resolved, Resolve(chain, specs));
  return PlanChain(std::move(resolved), {inputs, sink, limits, &FoldStateBytes});
}

absl::Status Executor::Run(const Plan& plan, std::span<const Input> inputs, Sink& sink,
                           const RunOptions& options) {
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    if (!inputs[number].store) return Invalid(Label(inputs[number], number), " has no data");
  }
  Crew crew(*workers_, options);
  RunStores stores(plan, inputs, sink, pool_, options_.spill_dir, crew);
  REAXIS_RETURN_IF_ERROR(crew.Check());
  REAXIS_RETURN_IF_ERROR(sink.Begin(plan.outputs));

  double total = 0;
  for (const Pass& pass : plan.passes) total += Weight(pass);
  double done = 0;
  for (int number = 0; number < std::ssize(plan.passes); ++number) {
    const Pass& pass = plan.passes[number];
    const auto progress = [&](double fraction) {
      if (options.progress) options.progress((done + fraction * Weight(pass)) / total);
    };
    const PassContext context{plan, stores, crew, progress};
    REAXIS_RETURN_IF_ERROR(stores.BeginPass(number));
    REAXIS_RETURN_IF_ERROR(pass.fold ? RunFoldPass(pass, context) : RunCopyPass(pass, context));
    stores.EndPass(number);
    done += Weight(pass);
  }
  if (options.progress && plan.passes.empty()) options.progress(1);
  return stores.FinishInputs();
}

std::string_view Executor::InstructionSet() { return CurrentTarget(); }

}  // namespace reaxis
