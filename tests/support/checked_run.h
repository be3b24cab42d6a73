// Runs a chain through stores and a sink of any kind, which hold the run to every promise that
// reaxis/io.h makes to their authors.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "reaxis/transformer.h"

namespace reaxis::testing {

// How one input is stored.
struct Storage {
  Access access = Access::kMemory;
  bool column_major = false;
  bool big_endian = false;
};

struct Route {
  std::vector<Storage> inputs;  // Those past the end are plain memory.
  Access sink = Access::kMemory;
};

inline constexpr Access kAllAccesses[] = {Access::kMemory, Access::kRandom, Access::kSequential};

// A broken promise is an INTERNAL error.
absl::StatusOr<std::vector<Tensor>> CheckedRun(Transformer& transformer, std::string_view chain,
                                               std::span<const Tensor> tensors,
                                               const Route& route = {});

std::string ToText(const Route& route);

}  // namespace reaxis::testing
