#include "core/exec/inputs.h"

#include "core/base/status.h"
#include "core/images/images.h"
#include "core/kernels/element/converter.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

absl::StatusOr<Indices> ReadAxes(const Input& input) {
  const TensorSpec& spec = input.spec;
  const Index count = spec.shape[0];
  std::byte stored[kMaxRank * sizeof(Index)];
  std::byte swapped[kMaxRank * sizeof(Index)];
  const Index width = ElementSize(spec.dtype);
  const Index stride = input.strides.empty() ? width : input.strides[0];
  const Index first = stride < 0 ? (1 - count) * stride : 0;
  for (Index i = 0; i < count; ++i) {
    REAXIS_RETURN_IF_ERROR(
        input.store->Read(first + i * stride, std::span(stored).subspan(i * width, width)));
  }
  const bool swaps = input.big_endian;
  if (swaps) Converter(spec.dtype, spec.dtype, ElementOp::kSwapBytes)(stored, swapped, count);
  Indices axes(count);
  Converter(spec.dtype, DType::kInt64)(swaps ? swapped : stored,
                                       reinterpret_cast<std::byte*>(axes.data()), count);
  return axes;
}

}  // namespace

absl::Status OpenImages(std::span<Input> inputs, Index max_pixels) {
  REAXIS_RETURN_IF_ERROR(CheckSizes(inputs));
  for (Input& input : inputs) {
    if (input.encoding != Encoding::kImage) continue;
    const std::string label = InputLabel(&input - inputs.data(), input.name);
    if (!input.store) return Invalid(label, ": the shape of an image is in its data, so give that");
    if (input.store->access() == Access::kSequential) {
      return Invalid(label, ": an encoded image needs a store that is not sequential");
    }
    absl::StatusOr<Input> pixels = OpenImage(input.store, max_pixels, label);
    if (!pixels.ok()) return WithContext(label, pixels.status());
    pixels->name = std::move(input.name);
    input = *std::move(pixels);
  }
  return absl::OkStatus();
}

absl::StatusOr<InputSpec> SpecOf(const Chain& chain, const Input& input) {
  REAXIS_CHECK(input.encoding == Encoding::kNone);
  InputSpec spec{.name = input.name, .spec = input.spec, .axis_names = input.axis_names};
  if (!GivesAxes(chain, input)) return spec;
  if (input.spec.shape[0] == 0) {
    spec.values.emplace();
  } else if (input.store && input.store->access() != Access::kSequential) {
    REAXIS_ASSIGN_OR_RETURN(spec.values, ReadAxes(input));
  }
  return spec;
}

}  // namespace reaxis
