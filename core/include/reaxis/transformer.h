// What an Engine, in this process, and a Client, over gRPC, both do: run chains.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "reaxis/io.h"
#include "reaxis/tensor.h"

namespace reaxis {

// What a chain would give and cost.
struct Description {
  std::vector<OutputSpec> outputs;
  // For a person: the shape after each step, then each pass with its loops.
  std::string plan;
  Index passes = 0;        // Sweeps that compute or rearrange; 0 when no element moves.
  Index bytes_moved = 0;   // Read plus written, over all passes.
  Index memory_bytes = 0;  // The most held at once, beside the inputs' stores and the sink.
  Index spill_bytes = 0;   // The most held in the spill folder at once.
  Index work = 0;          // Element operations.
};

struct RunOptions {
  // Asked every few milliseconds, from any thread but never from two at once. An error ends the
  // run and is returned.
  std::function<absl::Status()> interrupt;
  // Told the finished fraction, from 0 to 1, on the thread that started the run.
  std::function<void(double)> progress;
};

// Safe to call from many threads at once. A mistake in the chain or the inputs is
// INVALID_ARGUMENT, and a job past a limit is RESOURCE_EXHAUSTED.
class Transformer {
 public:
  virtual ~Transformer() = default;

  // Plans the chain for a sink of that kind, and reads no data but the axes of permute(@p).
  virtual absl::StatusOr<Description> Describe(std::string_view chain,
                                               std::span<const Input> inputs, Access sink) = 0;

  // Streams the results into `sink`. An empty chain gives the first input, row-major.
  virtual absl::Status Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                           const RunOptions& options) = 0;

  // Returns the results in memory.
  absl::StatusOr<std::vector<Tensor>> Apply(std::string_view chain, std::span<const Input> inputs);
};

}  // namespace reaxis
