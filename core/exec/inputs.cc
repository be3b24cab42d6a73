#include "core/exec/inputs.h"

#include <algorithm>
#include <variant>

#include "core/base/status.h"
#include "core/kernels/convert.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

absl::Status CheckSize(const Input& input) {
  REAXIS_ASSIGN_OR_RETURN(const Index size, ByteSize(input.spec));
  if (!input.store || input.store->size() == size) return absl::OkStatus();
  return Invalid(input.spec, " needs ", size, " bytes of data, but has ", input.store->size());
}

absl::StatusOr<Indices> ReadAxes(const Input& input) {
  const TensorSpec& spec = input.spec;
  const Index count = spec.shape[0];
  std::byte stored[kMaxRank * sizeof(Index)];
  std::byte swapped[kMaxRank * sizeof(Index)];
  REAXIS_RETURN_IF_ERROR(input.store->Read(0, std::span(stored, DataBytes(spec))));
  const bool swaps = input.big_endian && ElementSize(spec.dtype) > 1;
  if (swaps) SwapBytes(spec.dtype, stored, swapped, count);
  Indices axes(count);
  Converter(spec.dtype, DType::kInt64)(swaps ? swapped : stored,
                                       reinterpret_cast<std::byte*>(axes.data()), count);
  return axes;
}

}  // namespace

absl::Status CheckSizes(std::span<const Input> inputs) {
  for (std::size_t number = 0; number < inputs.size(); ++number) {
    if (const absl::Status status = CheckSize(inputs[number]); !status.ok()) {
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

bool GivesAxes(const Chain& chain, const Input& input) {
  const TensorSpec& spec = input.spec;
  const bool is_short_list =
      IsInteger(spec.dtype) && spec.shape.size() == 1 && spec.shape[0] <= kMaxRank;
  return is_short_list && !input.name.empty() &&
         std::ranges::any_of(chain.steps, [&](const Step& step) {
           const auto* permute = std::get_if<PermuteStep>(&step);
           return permute != nullptr && permute->axes_from == input.name;
         });
}

absl::StatusOr<InputSpec> SpecOf(const Chain& chain, const Input& input) {
  InputSpec spec{input.name, input.spec};
  if (!GivesAxes(chain, input)) return spec;
  if (input.spec.shape[0] == 0) {
    spec.values.emplace();
  } else if (input.store && input.store->access() != Access::kSequential) {
    REAXIS_ASSIGN_OR_RETURN(spec.values, ReadAxes(input));
  }
  return spec;
}

}  // namespace reaxis
