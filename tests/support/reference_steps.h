// The parts of the reference.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/ops/step.h"
#include "tests/support/expected.h"

namespace reaxis::testing {

// What a step can read.
struct Scope {
  const Tensor& Find(const TensorName& name) const;

  const Tensor& self;
  std::span<const Tensor> inputs;
};

inline Index FromFront(Index position, Index count) {
  return position < 0 ? position + count : position;
}

// Counted from the front, in the order given. Absent means all.
Indices AxesFromFront(const std::optional<Indices>& axes, const Shape& shape);

// The axes that are not among `axes`, ascending.
Indices RemainingAxes(const Indices& axes, const Shape& shape);

Tensor Reshaped(Tensor tensor, Shape shape);
Tensor Transposed(const Tensor& tensor, const Indices& axes);

// The tensor, whose axes line up with those of `shape` from `first_axis` on, stretched to it.
Tensor Stretched(const Tensor& tensor, const Shape& shape, DimensionIndex first_axis);

Tensor Casted(const Tensor& tensor, DType dtype, bool round_to_nearest = false);

// A pattern's axes, with their extents worked out.
class PatternAxes {
 public:
  PatternAxes(const std::string& pattern, const std::vector<AxisSize>& sizes, const Shape& shape);

  // One extent for each axis on the left.
  Shape Split() const;

  // The axes of Split() that the right side lacks.
  Indices Reduced() const;

  // Takes a tensor of shape Split(), less the reduced axes, to the right side.
  Tensor Arrange(const Tensor& tensor) const;

 private:
  using Group = std::vector<std::string>;

  std::vector<Group> ParseSide(std::string_view text, Index ellipsis_rank);

  std::vector<std::string> left_;
  std::vector<Group> right_;
  std::map<std::string, Index> extents_;
};

Tensor Evaluate(const PermuteStep& step, const Scope& scope);
Tensor Evaluate(const SwapAxesStep& step, const Scope& scope);
Tensor Evaluate(const MoveAxisStep& step, const Scope& scope);
Tensor Evaluate(const ReshapeStep& step, const Scope& scope);
Tensor Evaluate(const RearrangeStep& step, const Scope& scope);
Tensor Evaluate(const RepeatStep& step, const Scope& scope);
Tensor Evaluate(const SliceStep& step, const Scope& scope);
Tensor Evaluate(const SubtensorStep& step, const Scope& scope);
Tensor Evaluate(const ConcatStep& step, const Scope& scope);
Tensor Evaluate(const StackStep& step, const Scope& scope);
Tensor Evaluate(const PutStep& step, const Scope& scope);

std::vector<Expected> Evaluate(const NormalizeStep& step, const Scope& scope);
std::vector<Expected> Evaluate(const ReduceStep& step, const Scope& scope);
std::vector<Expected> Evaluate(const CompareStep& step, const Scope& scope);

}  // namespace reaxis::testing
