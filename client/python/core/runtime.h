// What all the calls of one reaxis.Engine share. Nothing in this folder's C++ sees Python.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "client/python/core/cache.h"
#include "client/python/core/idle_trimmer.h"
#include "client/python/core/memory_gate.h"
#include "core/exec/executor.h"
#include "core/pipelines/folder.h"

namespace reaxis::python {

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

  // Both give what an earlier call made where they can.
  absl::StatusOr<std::shared_ptr<const Chain>> Parse(std::string_view text);
  absl::StatusOr<std::shared_ptr<const Plan>> MakePlan(
      std::string_view text, const Chain& chain, std::span<const Input> inputs, Access sink,
      const std::function<absl::Status()>& interrupt);

  // Ends the calls that run.
  void Close();
  bool is_closed() const { return closed_; }

  Executor& executor() { return executor_; }
  MemoryGate& gate() { return gate_; }
  IdleTrimmer& trimmer() { return trimmer_; }
  const PipelineFolder& folder() const { return folder_; }
  Index plans_made() const { return plans_made_; }

 private:
  const int forks_;  // Those that led to the process that made it.
  const PipelineFolder folder_;
  Executor executor_;
  MemoryGate gate_;
  IdleTrimmer trimmer_;
  Cache<Chain> chains_;
  Cache<Plan> plans_;
  std::atomic<Index> plans_made_ = 0;
  std::atomic<bool> closed_ = false;
};

}  // namespace reaxis::python
