// Runs chains in this process.
#pragma once

#include <memory>
#include <string>

#include "reaxis/transformer.h"

namespace reaxis {

struct EngineOptions {
  // Threads that compute, the caller's among them. 0 takes the cores that the process may use.
  int threads = 0;
  // The most that one run allocates, beside its inputs and results. 0 takes half of the memory
  // that the process may use. A smaller limit means smaller boxes and more spilling, never
  // another result.
  Index memory_limit = 0;
  // Where temporaries go when they do not fit in memory. Empty takes $TMPDIR, or else /var/tmp.
  std::string spill_dir;
  // The most that one run keeps there. 0 leaves it to the disk.
  Index spill_limit = 0;
  // The most pixels that the header of an encoded image may declare.
  Index max_pixels = kDefaultMaxPixels;
};

class Executor;

class Engine final : public Transformer {
 public:
  explicit Engine(const EngineOptions& options = {});
  ~Engine() override;

  absl::StatusOr<Description> Describe(std::string_view chain, std::span<const Input> inputs,
                                       Access sink) override;
  absl::Status Run(std::string_view chain, std::span<const Input> inputs, Sink& sink,
                   const RunOptions& options) override;

 private:
  std::unique_ptr<Executor> executor_;
};

}  // namespace reaxis
