#include "reaxis/engine.h"

#include "core/base/status.h"
#include "core/exec/executor.h"
#include "core/ops/chain_text.h"

namespace reaxis {

Engine::Engine(const EngineOptions& options) : executor_(std::make_unique<Executor>(options)) {}

Engine::~Engine() = default;

absl::StatusOr<Description> Engine::Describe(std::string_view chain, std::span<const Input> inputs,
                                             Access sink) {
  REAXIS_ASSIGN_OR_RETURN(const Chain steps, ParseChain(chain));
  REAXIS_ASSIGN_OR_RETURN(const Plan plan,
                          Executor::MakePlan(steps, inputs, sink, executor_->limits()));
  return reaxis::Describe(steps, plan);
}

absl::Status Engine::Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                         const RunOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(const Chain steps, ParseChain(chain));
  REAXIS_ASSIGN_OR_RETURN(
      const Plan plan,
      Executor::MakePlan(steps, inputs, sink.access(), executor_->limits(), options.interrupt));
  return executor_->Run(plan, inputs, sink, options);
}

}  // namespace reaxis
