// The one way through: a parsed chain is planned, the caller admits the plan by its cost, and the
// plan is run from stores to a sink.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/ops/step.h"
#include "core/plan/plan.h"
#include "core/tensor/buffer.h"
#include "reaxis/engine.h"

namespace reaxis {

class Workers;

// Owns the threads and the buffer pool that all its runs share. Safe across threads.
class Executor {
 public:
  // `options.memory_limit` also bounds the pool, in use and kept together.
  explicit Executor(const EngineOptions& options);
  ~Executor();

  // The options, with every default worked out.
  const EngineOptions& options() const { return options_; }
  Limits limits() const;

  // Takes no encoded image; see OpenImages. Checks that each store has its tensor's size, and reads
  // only the axes of permute(@p). `interrupt` is as in RunOptions, and `output_chunks` are those of
  // a ChunkedSink.
  static absl::StatusOr<Plan> MakePlan(const Chain& chain, std::span<const Input> inputs,
                                       Access sink, const Limits& limits,
                                       std::function<absl::Status()> interrupt = {},
                                       std::span<const ChunkLayout> output_chunks = {});

  // `inputs` and `sink` must be of the shapes and kinds that were planned for. All I/O but that of
  // chunks happens on the calling thread. The plan's memory covers the buffer being written and the
  // one before it, so a sink may hold that one a little longer.
  absl::Status Run(const Plan& plan, std::span<const Input> inputs, Sink& sink,
                   const RunOptions& options);

  // Starts the threads now, and not with the first large job. Returns how many compute: fewer than
  // the options ask for where the system allows no more.
  int StartThreads();

  BufferPool& pool() { return pool_; }

  // The SIMD target in use, such as "AVX2".
  static std::string_view InstructionSet();

 private:
  EngineOptions options_;
  BufferPool pool_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace reaxis
