// What the steps share as each is checked and turned into primitives.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/ops/resolve.h"
#include "core/tensor/box.h"

namespace reaxis {

// A tensor, the edits made to it so far, and the dtype and shape that they leave. The caller has
// checked each edit; one that changes nothing is dropped.
class Draft {
 public:
  Draft(int input, TensorSpec spec) : operand_{input}, spec_(std::move(spec)) {}

  const TensorSpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DType dtype() const { return spec_.dtype; }
  DimensionIndex rank() const { return Rank(spec_.shape); }

  void Add(Transpose edit);
  void Add(Reshape edit);
  void Add(Select edit);
  void Add(Broadcast edit);
  void Add(Convert edit);
  void Add(Affine edit);

  // Leaves the draft without edits.
  Operand TakeOperand() { return {operand_.input, std::exchange(operand_.edits, {})}; }

 private:
  Operand operand_;
  TensorSpec spec_;
};

// A chain's inputs, by name.
class InputIndex {
 public:
  // Checks the inputs' count, names and sizes.
  static absl::StatusOr<InputIndex> Make(std::span<const InputSpec> inputs);

  absl::StatusOr<int> Find(std::string_view name) const;
  const InputSpec& operator[](int input) const { return inputs_[input]; }

 private:
  std::span<const InputSpec> inputs_;
  absl::InlinedVector<std::pair<std::string_view, int>, 4> by_name_;  // Sorted.
};

// One step on its way to primitives. The step edits tensor() and appends what is no edit.
class Lowering {
 public:
  // `entering` must outlive this, and `step` is filled by Finish.
  Lowering(const InputIndex& inputs, const TensorSpec& entering, ResolvedStep& step)
      : inputs_(inputs), entering_(entering), step_(step), tensor_(Operand::kSelf, entering) {}

  const InputIndex& inputs() const { return inputs_; }
  Draft& tensor() { return tensor_; }

  Draft Self() const { return {Operand::kSelf, entering_}; }

  // An input, or for "self" the tensor that entered the step.
  absl::StatusOr<Draft> Find(std::string_view name) const;

  // `result` becomes tensor().
  void Append(Primitive primitive, TensorSpec result);

  void set_note(std::string note) { step_.note = std::move(note); }

  // Checks the size of the result.
  absl::Status Finish();

 private:
  void FlushEdits();

  const InputIndex& inputs_;
  const TensorSpec& entering_;
  ResolvedStep& step_;
  Draft tensor_;
};

// An axis of `shape`, counted from the front. `extra` is the number of axes about to be added.
absl::StatusOr<DimensionIndex> CheckAxis(Index axis, const Shape& shape, int extra = 0);

// Distinct axes of `shape`, counted from the front, in the order given.
absl::StatusOr<Indices> CheckAxes(const Indices& axes, const Shape& shape);

// The same, ascending. Absent means all.
absl::StatusOr<Indices> CheckAxisSet(const std::optional<Indices>& axes, const Shape& shape);

// A position along an axis of `shape`, counted from the front.
absl::StatusOr<Index> CheckIndex(Index index, DimensionIndex axis, const Shape& shape);

// ByteSize's check for overflow, on a shape of any rank whose extents are not negative.
absl::Status CheckSize(const Shape& shape, Index element_size);

// layout_steps.cc
absl::Status Lower(const PermuteStep& step, Lowering& lowering);
absl::Status Lower(const SwapAxesStep& step, Lowering& lowering);
absl::Status Lower(const MoveAxisStep& step, Lowering& lowering);
absl::Status Lower(const ReshapeStep& step, Lowering& lowering);
absl::Status Lower(const SliceStep& step, Lowering& lowering);
absl::Status Lower(const SubtensorStep& step, Lowering& lowering);

// pattern_steps.cc
absl::Status Lower(const RearrangeStep& step, Lowering& lowering);
absl::Status Lower(const RepeatStep& step, Lowering& lowering);

// join_steps.cc
absl::Status Lower(const ConcatStep& step, Lowering& lowering);
absl::Status Lower(const StackStep& step, Lowering& lowering);
absl::Status Lower(const PutStep& step, Lowering& lowering);

// value_steps.cc
absl::Status Lower(const CastStep& step, Lowering& lowering);
absl::Status Lower(const AffineStep& step, Lowering& lowering);
absl::Status Lower(const NormalizeStep& step, Lowering& lowering);

// fold_steps.cc
absl::Status Lower(const ReduceStep& step, Lowering& lowering);
absl::Status Lower(const CompareStep& step, Lowering& lowering);

}  // namespace reaxis
