#include "core/ops/input_checks.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/status.h"
#include "core/ops/resolve.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {

absl::Status CheckStoreSize(const Input& input) {
  REAXIS_ASSIGN_OR_RETURN(Index size, ByteSize(input.spec));
  if (input.encoding == Encoding::kImage &&
      (input.spec.dtype != DType::kUint8 || input.spec.shape.size() != 1 ||
       !input.strides.empty())) {
    return Invalid("an encoded image is the bytes of its file, as uint8 [n], not ", input.spec);
  }
  if (!input.strides.empty()) {
    if (input.strides.size() != input.spec.shape.size()) {
      return Invalid(input.spec, " needs a stride for each axis, but has ", input.strides.size());
    }
    if (input.column_major || !input.store || input.store->access() != Access::kMemory) {
      return Invalid("strides are for a store in memory that is not marked column-major");
    }
    size = ReachOf(input.spec, input.strides).size;
  }
  if (!input.store || input.store->size() == size) return absl::OkStatus();
  return Invalid(input.spec, " needs ", size, " bytes of data, but has ", input.store->size());
}

StridedReach ReachOf(const TensorSpec& spec, std::span<const Index> strides) {
  if (ElementCount(spec.shape) == 0) return {};
  StridedReach reach{.size = ElementSize(spec.dtype)};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    const Index step = std::abs(std::max(strides[axis], -kMaxIndex));
    const Index length = SaturatingMultiply(spec.shape[axis] - 1, step);
    reach.size = SaturatingAdd(reach.size, length);
    if (strides[axis] < 0) reach.first = SaturatingAdd(reach.first, length);
  }
  return reach;
}

absl::Status CheckSizes(std::span<const Input> inputs) {
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    if (const absl::Status status = CheckStoreSize(inputs[number]); !status.ok()) {
      return WithContext(InputLabel(number, inputs[number].name), status);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckData(std::span<const Input> inputs) {
  const auto missing = std::ranges::find(inputs, nullptr, &Input::store);
  if (missing == inputs.end()) return CheckSizes(inputs);
  return Invalid(InputLabel(missing - inputs.begin(), missing->name), " has no data");
}

bool MayGiveAxes(const Input& input) {
  const TensorSpec& spec = input.spec;
  return !input.name.empty() && input.encoding == Encoding::kNone && IsInteger(spec.dtype) &&
         spec.shape.size() == 1 && spec.shape[0] <= kMaxRank;
}

bool GivesAxes(const Chain& chain, const Input& input) {
  return MayGiveAxes(input) && std::ranges::any_of(AllSteps(chain), [&](const Step* step) {
           return step->name() == "permute" && step->Find<TensorName>("axes") == input.name;
         });
}

}  // namespace reaxis
