// What all the calls of one Engine share, in Python or in Node.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "client/embedded/idle_trimmer.h"
#include "client/embedded/memory_gate.h"
#include "core/exec/executor.h"
#include "core/exec/plan_cache.h"
#include "core/ops/chain_cache.h"
#include "core/pipelines/folder.h"

namespace reaxis::embedded {

// Safe across threads.
class Runtime {
 public:
  // `pipelines` is a folder, or empty. Its tensors take up to half of the memory limit, and those
  // that do not fit are read from their files.
  static absl::StatusOr<std::shared_ptr<Runtime>> Create(const EngineOptions& options,
                                                         const std::string& pipelines);

  Runtime(const EngineOptions& options, PipelineFolder folder);

  // Whether this process is a child of the one that made it. Its locks may then be held by threads
  // that are gone, so it must be neither used nor destroyed.
  bool is_inherited() const;
  // Another with the same options and pipelines, for such a child.
  std::shared_ptr<Runtime> Successor() const;

  // What one call may plan for.
  Limits limits() const;

  // Ends the calls that run.
  void Close();
  bool is_closed() const { return closed_; }

  Executor& executor() { return executor_; }
  MemoryGate& gate() { return gate_; }
  IdleTrimmer& trimmer() { return trimmer_; }
  const PipelineFolder& folder() const { return folder_; }
  ChainCache& chains() { return chains_; }
  PlanCache& plans() { return plans_; }

 private:
  const int forks_;  // Those that led to the process that made it.
  const PipelineFolder folder_;
  Executor executor_;
  MemoryGate gate_;
  IdleTrimmer trimmer_;
  ChainCache chains_{Index{8} << 20};
  PlanCache plans_;
  std::atomic<bool> closed_ = false;
};

}  // namespace reaxis::embedded
