#include "core/ops/lowering.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/ops/step_error.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

constexpr std::string_view kSelfName = "self";

}  // namespace

void Draft::Add(Transpose edit) {
  if (std::ranges::is_sorted(edit.axes)) return;
  spec_.shape = Pick(spec_.shape, edit.axes);
  operand_.edits.emplace_back(std::move(edit));
}

void Draft::Add(Reshape edit) {
  if (edit.shape == spec_.shape) return;
  spec_.shape = edit.shape;
  operand_.edits.emplace_back(std::move(edit));
}

void Draft::Add(Select edit) {
  if (edit.count < 2) edit.step = 1;
  if (edit.count == 0) edit.start = 0;
  if (edit.step == 1 && edit.count == spec_.shape[edit.axis]) return;
  spec_.shape[edit.axis] = edit.count;
  operand_.edits.emplace_back(edit);
}

void Draft::Add(Broadcast edit) {
  if (edit.shape == spec_.shape) return;
  spec_.shape = edit.shape;
  operand_.edits.emplace_back(std::move(edit));
}

void Draft::Add(Convert edit) {
  if (edit.dtype == spec_.dtype) return;
  edit.round_to_nearest &= IsFloat(spec_.dtype) && IsInteger(edit.dtype);
  spec_.dtype = edit.dtype;
  operand_.edits.emplace_back(edit);
}

void Draft::Add(Affine edit) { operand_.edits.emplace_back(std::move(edit)); }

absl::StatusOr<InputIndex> InputIndex::Make(std::span<const InputSpec> inputs) {
  if (inputs.empty() || inputs.size() > kMaxInputs) {
    return Invalid("there are ", inputs.size(), " inputs; a chain takes 1 to ", kMaxInputs);
  }
  InputIndex index;
  index.inputs_ = inputs;
  for (int i = 0; i < std::ssize(inputs); ++i) {
    const std::string_view name = inputs[i].name;
    if (const absl::StatusOr<Index> size = ByteSize(inputs[i].spec); !size.ok()) {
      return WithContext(InputLabel(i, name), size.status());
    }
    if (!name.empty() && name != kSelfName) {
      index.by_name_.emplace_back(name, i);
    } else if (i > 0) {
      return Invalid("input ", i, " is named ", Quoted(name),
                     "; each input after the first needs a name, other than 'self'");
    }
  }
  std::ranges::sort(index.by_name_);
  const auto twin =
      std::ranges::adjacent_find(index.by_name_, {}, &std::pair<std::string_view, int>::first);
  if (twin != index.by_name_.end()) {
    return Invalid("inputs ", twin[0].second, " and ", twin[1].second, " are both named ",
                   Quoted(twin->first), "; names must differ");
  }
  return index;
}

absl::StatusOr<int> InputIndex::Find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(by_name_, std::pair(name, 0));
  if (found != by_name_.end() && found->first == name) return found->second;
  if (name == kSelfName) return Invalid("@self does not serve here; name an input");
  if (inputs_.size() == 1 && Suggestion(name, {&kSelfName, 1}).empty()) {
    return Invalid("unknown input ", Quoted(name),
                   "; no input was given beside the first (the CLI takes --with NAME=FILE)");
  }
  std::vector<std::string_view> names = {kSelfName};
  for (const auto& named : by_name_) names.push_back(named.first);
  return Invalid(UnknownName("input", name, names));
}

absl::StatusOr<Draft> Lowering::Find(std::string_view name) const {
  if (name == kSelfName) return Self();
  REAXIS_ASSIGN_OR_RETURN(const int input, inputs_.Find(name));
  return Draft(input, inputs_[input].spec);
}

void Lowering::FlushEdits() {
  Operand edited = tensor_.TakeOperand();
  for (Edit& edit : edited.edits) step_.primitives.emplace_back(std::move(edit));
}

void Lowering::Append(Primitive primitive, TensorSpec result) {
  FlushEdits();
  step_.primitives.push_back(std::move(primitive));
  tensor_ = Draft(Operand::kSelf, std::move(result));
}

absl::Status Lowering::Finish() {
  FlushEdits();
  step_.result = tensor_.spec();
  const absl::StatusOr<Index> size = ByteSize(step_.result);
  return size.ok() ? absl::OkStatus() : WithContext("the result", size.status());
}

absl::StatusOr<DimensionIndex> CheckAxis(Index axis, const Shape& shape, int extra) {
  const DimensionIndex rank = Rank(shape) + extra;
  if (axis >= -rank && axis < rank) {
    return static_cast<DimensionIndex>(axis < 0 ? axis + rank : axis);
  }
  return Invalid("axis ", axis, " is out of range for shape ", shape,
                 rank == 0 ? ", which has no axes" : Cat("; valid are ", -rank, " to ", rank - 1));
}

absl::StatusOr<Indices> CheckAxes(const Indices& axes, const Shape& shape) {
  Indices checked;
  for (const Index written : axes) {
    REAXIS_ASSIGN_OR_RETURN(const DimensionIndex axis, CheckAxis(written, shape));
    if (std::ranges::count(checked, axis) > 0) {
      return Invalid("axis ", axis, " is repeated in ", BriefList(axes), "; each axis of shape ",
                     shape, " may appear once");
    }
    checked.push_back(axis);
  }
  return checked;
}

absl::StatusOr<Indices> CheckAxisSet(const std::optional<Indices>& axes, const Shape& shape) {
  if (!axes) return AllAxes(Rank(shape));
  REAXIS_ASSIGN_OR_RETURN(Indices checked, CheckAxes(*axes, shape));
  std::ranges::sort(checked);
  return checked;
}

absl::StatusOr<Index> CheckIndex(Index index, DimensionIndex axis, const Shape& shape) {
  const Index extent = shape[axis];
  if (index >= -extent && index < extent) return index < 0 ? index + extent : index;
  return Invalid(
      "index ", index, " is out of range for axis ", axis, " of shape ", shape,
      extent == 0 ? ", which is empty" : Cat("; valid are ", -extent, " to ", extent - 1));
}

absl::Status CheckSize(const Shape& shape, Index element_size) {
  if (SizeFits(shape, element_size)) return absl::OkStatus();
  return Invalid("shape ", BriefList(shape),
                 " overflows: its extents must multiply to less than 2^63 bytes");
}

}  // namespace reaxis
