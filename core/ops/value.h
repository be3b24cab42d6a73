// What steps build a graph with.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ops/axis_labels.h"
#include "core/ops/graph.h"
#include "core/ops/number.h"

namespace reaxis {

// One tensor of a graph. Each function adds the node that it needs, or none if that would change
// nothing. The caller has checked the arguments. The labels of the axes go along, except through
// AddNode and Derive, whose results have none until they are Labelled.
class Value {
 public:
  Value() = default;
  Value(Graph& graph, ValueId id) : graph_(&graph), id_(id), spec_(graph.values[id]) {}

  Graph& graph() const { return *graph_; }
  ValueId id() const { return id_; }
  const TensorSpec& spec() const { return spec_; }
  const Shape& shape() const { return spec_.shape; }
  DType dtype() const { return spec_.dtype; }
  DimensionIndex rank() const { return Rank(spec_.shape); }
  const AxisLabels& labels() const { return labels_; }

  Value Labelled(AxisLabels labels) const;

  Value Transposed(Indices axes) const;
  Value Reshaped(Shape shape) const;
  Value Selected(Select select) const;
  Value Converted(DType dtype, bool round_to_nearest = false) const;

  // Drops and adds axes of extent 1. `sources` ascend, but for any kNoSource among them.
  Value WithAxes(const Indices& sources) const;

  // As NumPy's broadcast_to, so the shape may have more axes in front.
  Value Stretched(const Shape& shape) const;

 private:
  Graph* graph_ = nullptr;
  ValueId id_ = 0;
  TensorSpec spec_;
  AxisLabels labels_;
};

// Refuses a graph that has grown past what any real chain needs.
absl::Status CheckGraphSize(const Graph& graph);

// Adds a node, and gives its results.
std::vector<Value> AddNode(Graph& graph, Primitive primitive, std::span<const Value> operands,
                           std::span<const TensorSpec> results);

// The same for a node with operands and one result.
Value Derive(Primitive primitive, const std::vector<Value>& operands, const TensorSpec& result);

// The numbers, one for each element, cast to the dtype.
Value ConstantOf(Graph& graph, const TensorSpec& spec, std::span<const Number> numbers);
Value Scalar(Graph& graph, DType dtype, const Number& number);

// The arguments have the dtypes that the op takes, and shapes that broadcast as in NumPy.
Value Apply(ElementOp op, DType result, std::vector<Value> arguments);

// The parts laid end to end. They differ only in the extent of `axis`.
Value Concatenate(const std::vector<Value>& parts, DimensionIndex axis);

// One value for each result of the fold. With `keepdims` the folded axes stay, with extent 1. Fails
// if a result's size overflows.
absl::StatusOr<std::vector<Value>> AddFold(Fold fold, const std::vector<Value>& operands,
                                           bool keepdims);

}  // namespace reaxis
