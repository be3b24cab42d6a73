#include "reaxis/engine.h"

#include "core/base/status.h"
#include "core/exec/executor.h"
#include "core/exec/inputs.h"
#include "core/io/chunked.h"
#include "core/ops/chain_text.h"

namespace reaxis {

Engine::Engine(const EngineOptions& options) : executor_(std::make_unique<Executor>(options)) {}

Engine::~Engine() = default;

absl::StatusOr<Description> Engine::Describe(std::string_view chain, std::span<const Input> inputs,
                                             Access sink) {
  REAXIS_ASSIGN_OR_RETURN(const Chain steps, ParseChain(chain));
  std::vector<Input> opened(inputs.begin(), inputs.end());
  REAXIS_RETURN_IF_ERROR(OpenImages(opened, executor_->options().max_pixels));
  REAXIS_ASSIGN_OR_RETURN(const Plan plan,
                          Executor::MakePlan(steps, opened, sink, executor_->limits()));
  return reaxis::Describe(steps, plan);
}

absl::Status Engine::Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(const Chain steps, ParseChain(chain));
  std::vector<Input> opened(inputs.begin(), inputs.end());
  REAXIS_RETURN_IF_ERROR(OpenImages(opened, executor_->options().max_pixels));
  REAXIS_ASSIGN_OR_RETURN(const Plan plan,
                          Executor::MakePlan(steps, opened, sink.access(), executor_->limits(),
                                             options.interrupt, ChunksOf(sink)));
  return executor_->Run(plan, opened, sink, options);
}

}  // namespace reaxis
