// The cases of a file such as kernels.tsv, and their inputs.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tensor/buffer.h"
#include "tests/support/random.h"

namespace reaxis::testing {

struct Operand {
  std::string name;
  TensorSpec spec;
  Index below = 0;  // If it is not 0, the elements are indices of so many positions.
};

struct Case {
  std::string suite;
  std::string name;
  TensorSpec spec;
  std::string chain;
  std::vector<Operand> operands;
};

// `scale` multiplies the longest axis.
absl::StatusOr<Case> ParseCase(std::vector<std::string> cells, double scale);

// Fills the buffer, and gives a tensor that lies in it.
Tensor RandomTensor(Random& random, const Operand& operand, const Buffer& buffer);

}  // namespace reaxis::testing
