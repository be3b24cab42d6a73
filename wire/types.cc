#include "wire/types.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis::wire {
namespace {

// The protocol's value for each of AllDTypes.
const std::vector<v1::Dtype>& ProtocolDTypes() {
  static const auto* const dtypes = [] {
    auto* values = new std::vector<v1::Dtype>;
    for (const DType dtype : AllDTypes()) {
      REAXIS_CHECK(
          v1::Dtype_Parse(absl::AsciiStrToUpper(Cat("dtype_", dtype)), &values->emplace_back()));
    }
    return values;
  }();
  return *dtypes;
}

}  // namespace

v1::Dtype ToProto(DType dtype) { return ProtocolDTypes()[static_cast<std::size_t>(dtype)]; }

absl::StatusOr<DType> FromProto(v1::Dtype dtype) {
  const std::vector<v1::Dtype>& known = ProtocolDTypes();
  const auto found = std::ranges::find(known, dtype);
  if (found == known.end()) return UnknownValue("dtype", dtype, *v1::Dtype_descriptor());
  return AllDTypes()[found - known.begin()];
}

absl::Status UnknownValue(std::string_view field, int number,
                          const google::protobuf::EnumDescriptor& values) {
  const auto* first = values.value(1);
  const auto* last = values.value(values.value_count() - 1);
  return Invalid(field, number == 0 ? " is not set" : Cat(" ", number, " is unknown"),
                 "; this version has ", first->name(), " (", first->number(), ")",
                 first == last ? "" : Cat(" to ", last->name(), " (", last->number(), ")"));
}

}  // namespace reaxis::wire
