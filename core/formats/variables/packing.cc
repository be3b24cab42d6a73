#include "core/formats/variables/packing.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"
#include "core/formats/variables/unpacked_stores.h"
#include "core/formats/variables/values.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// netCDF's older formats had no unsigned integers, so an attribute gives the sign.
DType WithSign(DType dtype, const Attribute* is_unsigned) {
  if (is_unsigned == nullptr || !IsInteger(dtype)) return dtype;
  if (is_unsigned->json != R"("true")" && is_unsigned->json != R"("false")") return dtype;
  const DTypeKind kind =
      is_unsigned->json == R"("true")" ? DTypeKind::kUnsigned : DTypeKind::kSigned;
  return *std::ranges::find_if(AllDTypes(), [&](DType each) {
    return KindOf(each) == kind && ElementSize(each) == ElementSize(dtype);
  });
}

// The stored numbers that mark gaps. `declared` is their dtype before WithSign.
std::vector<double> GapsOf(const Attributes& attributes, DType declared, DType stored) {
  std::vector<double> gaps;
  for (const Attribute& attribute : attributes) {
    const bool is_fill = attribute.name == "_FillValue";
    if (!is_fill && attribute.name != "missing_value") continue;
    for (double gap : NumbersOf(attribute)) {
      // JSON has no dtypes, but a fill value has that of its array.
      if (is_fill && !attribute.dtype && stored == DType::kFloat32) gap = static_cast<float>(gap);
      if (is_fill && declared != stored) {
        const double wrap = std::ldexp(1, 8 * ElementSize(stored));
        if (KindOf(stored) == DTypeKind::kUnsigned && gap < 0) gap += wrap;
        if (KindOf(stored) == DTypeKind::kSigned && gap >= wrap / 2) gap -= wrap;
      }
      if (!std::isnan(gap) && std::ranges::count(gaps, gap) == 0) gaps.push_back(gap);
    }
  }
  return gaps;
}

// These are the rules of xarray.
DType UnpackedType(DType stored, const Attribute* scale, const Attribute* offset) {
  if (scale == nullptr && offset == nullptr) {
    return IsFloat(stored) ? stored : ElementSize(stored) <= 2 ? DType::kFloat32 : DType::kFloat64;
  }
  const bool narrow = scale != nullptr && scale->dtype == DType::kFloat32 &&
                      (offset == nullptr || (offset->dtype == DType::kFloat32 &&
                                             (IsFloat(stored) || ElementSize(stored) != 4)));
  return narrow ? DType::kFloat32 : DType::kFloat64;
}

absl::StatusOr<std::optional<double>> OneNumber(const Attribute* attribute, DType values) {
  if (attribute == nullptr) return std::nullopt;
  const std::vector<double> numbers = NumbersOf(*attribute);
  if (numbers.size() != 1) {
    return Invalid("its ", attribute->name, " is ", Printable(attribute->json),
                   ", not one number; --as-stored reads it without unpacking");
  }
  // A bare number takes the dtype of the array, as in NumPy.
  return attribute->dtype || values != DType::kFloat32 ? numbers[0]
                                                       : static_cast<float>(numbers[0]);
}

// No float holds every count of nanoseconds, and xarray too keeps those as integers.
bool CountsTime(DType dtype, const Attributes& attributes) {
  const Attribute* units = FindAttribute(attributes, "units");
  return dtype == DType::kInt64 && units != nullptr &&
         units->json.find(" since ") != units->json.npos;
}

// Nothing if the values are the stored numbers.
absl::StatusOr<std::optional<Packing>> PackingOf(const Input& input, const Attributes& attributes) {
  const DType declared = input.spec.dtype;
  if (!IsInteger(declared) && !IsFloat(declared)) return std::nullopt;
  const Attribute* scale = FindAttribute(attributes, "scale_factor");
  const Attribute* offset = FindAttribute(attributes, "add_offset");
  Packing packing{.stored = WithSign(declared, FindAttribute(attributes, "_Unsigned")),
                  .big_endian = input.big_endian};
  packing.gaps = GapsOf(attributes, declared, packing.stored);
  if (scale == nullptr && offset == nullptr &&
      (packing.gaps.empty() || CountsTime(declared, attributes))) {
    packing.values = packing.stored;
    packing.gaps.clear();
    return packing.stored == declared ? std::nullopt : std::optional(packing);
  }
  // xarray leaves their dtype to floats whose gaps are NaN already.
  const bool gaps_are_nan = IsFloat(declared) && packing.gaps.empty() &&
                            (FindAttribute(attributes, "_FillValue") != nullptr ||
                             FindAttribute(attributes, "missing_value") != nullptr);
  packing.values = gaps_are_nan ? declared : UnpackedType(packing.stored, scale, offset);
  REAXIS_ASSIGN_OR_RETURN(packing.scale, OneNumber(scale, packing.values));
  REAXIS_ASSIGN_OR_RETURN(packing.offset, OneNumber(offset, packing.values));
  return packing;
}

absl::Status UnpackMember(Member& member) {
  Input& input = *member.tensor;
  REAXIS_ASSIGN_OR_RETURN(const std::optional<Packing> packing,
                          PackingOf(input, member.variable->attributes));
  if (!packing) return absl::OkStatus();
  REAXIS_ASSIGN_OR_RETURN(std::shared_ptr<Store> store, MakeUnpackedStore(input, *packing));
  member.packed = std::make_shared<const Input>(input);
  input.store = std::move(store);
  input.spec.dtype = packing->values;
  input.big_endian = false;
  return absl::OkStatus();
}

}  // namespace

bool IsPackingAttribute(std::string_view name) {
  return name == "scale_factor" || name == "add_offset" || name == "_FillValue" ||
         name == "missing_value" || name == "_Unsigned";
}

void Unpack(Member& member) {
  if (member.variable == nullptr || !member.tensor.ok()) return;
  const absl::Status status = UnpackMember(member);
  if (status.ok()) return;
  member.packed = std::make_shared<const Input>(*member.tensor);
  member.tensor = status;
}

std::string NoteOnUnpacked(std::span<const Member* const> members) {
  const auto is_unpacked = [](const Member* member) {
    return member->packed && member->tensor.ok();
  };
  const Index count = std::ranges::count_if(members, is_unpacked);
  if (count == 0) return "";
  const Member& first = **std::ranges::find_if(members, is_unpacked);
  const DType dtype = first.tensor->spec.dtype;
  return Cat("unpacked ", first.name.empty() ? "it" : Quoted(first.name, 200), " to ", dtype,
             IsFloat(dtype) ? " with NaN for gaps" : "",
             count > 1 ? Cat(", and ", count - 1, " more") : "",
             " (--as-stored gives the stored numbers)");
}

}  // namespace reaxis
