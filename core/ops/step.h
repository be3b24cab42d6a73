// The steps of a chain as the caller gave them, in text or as protobuf messages. Nothing here has
// been checked against a shape: axes may be negative, repeated or out of range.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ops/reductions.h"
#include "core/tensor/shape.h"

namespace reaxis {

inline constexpr std::size_t kMaxSteps = 64;
inline constexpr std::size_t kMaxInputs = 1024;
inline constexpr std::size_t kMaxChainBytes = std::size_t{256} << 10;

// A tensor's name, without the "@". "self" is the tensor entering the step.
using TensorName = std::string;

// The length of one named axis of a pattern.
struct AxisSize {
  std::string name;
  Index size = 0;
  bool operator==(const AxisSize&) const = default;
};

struct PermuteStep {
  Indices axes;          // None, and no `axes_from`, reverses.
  TensorName axes_from;  // Empty when the axes are written out.
  bool inverse = false;
  bool operator==(const PermuteStep&) const = default;
};

struct SwapAxesStep {
  Index axis1 = 0;
  Index axis2 = 0;
  bool operator==(const SwapAxesStep&) const = default;
};

struct MoveAxisStep {
  Indices source;
  Indices destination;
  bool operator==(const MoveAxisStep&) const = default;
};

struct ReshapeStep {
  Shape shape;  // One extent may be -1.
  bool operator==(const ReshapeStep&) const = default;
};

struct RearrangeStep {
  std::string pattern;
  std::vector<AxisSize> sizes;
  bool operator==(const RearrangeStep&) const = default;
};

struct RepeatStep {
  std::string pattern;
  std::vector<AxisSize> sizes;
  bool operator==(const RepeatStep&) const = default;
};

struct SliceStep {
  struct Range {
    std::optional<Index> start;
    std::optional<Index> stop;
    std::optional<Index> step;
    bool operator==(const Range&) const = default;
  };
  struct Ellipsis {
    bool operator==(const Ellipsis&) const = default;
  };
  struct NewAxis {
    bool operator==(const NewAxis&) const = default;
  };
  using Item = std::variant<Index, Range, Ellipsis, NewAxis>;

  std::vector<Item> items;
  bool operator==(const SliceStep&) const = default;
};

struct SubtensorStep {
  Index index = 0;
  Indices axes;
  bool operator==(const SubtensorStep&) const = default;
};

struct ConcatStep {
  std::vector<TensorName> others;
  Index axis = 0;
  bool operator==(const ConcatStep&) const = default;
};

struct StackStep {
  std::vector<TensorName> others;
  Index axis = 0;
  bool operator==(const StackStep&) const = default;
};

struct PutStep {
  TensorName value;
  Index index = 0;
  Index axis = 0;
  bool operator==(const PutStep&) const = default;
};

struct CastStep {
  DType dtype = DType::kFloat32;
  bool round_to_nearest = false;  // From a float to an integer; otherwise toward zero.
  bool operator==(const CastStep&) const = default;
};

// Each list is empty (not given), one value for all elements, or a value for each index of `axis`.
struct AffineStep {
  std::vector<double> scale;
  std::vector<double> offset;
  std::vector<double> mean;
  std::vector<double> std;
  Index axis = -1;
  bool operator==(const AffineStep&) const = default;
};

struct NormalizeStep {
  std::optional<Indices> axes;
  bool operator==(const NormalizeStep&) const = default;
};

struct ReduceStep {
  std::vector<ReduceOp> ops;
  std::optional<Indices> axes;  // Absent means all, unless there is a pattern.
  std::string pattern;
  std::vector<AxisSize> sizes;
  bool keepdims = false;
  double ddof = 0;
  bool skip_nan = false;
  TensorName mask;  // Empty for none.
  std::optional<DType> dtype;
  bool operator==(const ReduceStep&) const = default;
};

struct CompareStep {
  CompareOp op = CompareOp::kDot;
  TensorName other;
  std::optional<Indices> axes;        // Absent means all.
  std::optional<Indices> other_axes;  // Absent means `axes`.
  bool all_pairs = false;
  bool keepdims = false;
  bool operator==(const CompareStep&) const = default;
};

using Step = std::variant<PermuteStep, SwapAxesStep, MoveAxisStep, ReshapeStep, RearrangeStep,
                          RepeatStep, SliceStep, SubtensorStep, ConcatStep, StackStep, PutStep,
                          CastStep, AffineStep, NormalizeStep, ReduceStep, CompareStep>;

struct Chain {
  std::vector<Step> steps;
  // Where each step starts in the text that it was parsed from, counted from 1, for messages.
  // Empty when the steps did not come from text.
  std::vector<Index> columns;
};

}  // namespace reaxis
