#include "core/formats/libhdf5/attributes.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/libhdf5/types.h"
#include "core/formats/variables/values.h"
#include "core/tensor/dtype.h"

namespace reaxis::hdf5 {
namespace {

using Items = absl::StatusOr<std::vector<std::string>>;

constexpr std::string_view kBadAttribute = "its attributes are damaged";
constexpr Index kMostItems = Index{1} << 18;

Items ReadTexts(hid_t attribute, hid_t type, Index count) {
  std::vector<std::string> items;
  if (H5Tis_variable_str(type) > 0) {
    std::vector<char*> texts(count);
    REAXIS_RETURN_IF_ERROR(
        Check(H5Aread(attribute, type, static_cast<void*>(texts.data())), kBadAttribute));
    for (char* text : texts) {
      items.push_back(QuoteJson(text != nullptr ? text : ""));
      H5free_memory(text);
    }
    return items;
  }
  const std::size_t size = H5Tget_size(type);
  std::string bytes(count * size, '\0');
  REAXIS_RETURN_IF_ERROR(Check(H5Aread(attribute, type, bytes.data()), kBadAttribute));
  for (Index i = 0; i < count; ++i) {
    const std::string_view text = std::string_view(bytes).substr(i * size, size);
    items.push_back(QuoteJson(text.substr(0, text.find('\0'))));
  }
  return items;
}

template <typename Number, typename TextOf>
Items ReadNumbers(hid_t attribute, hid_t memory_type, Index count, TextOf text_of) {
  std::vector<Number> numbers(count);
  REAXIS_RETURN_IF_ERROR(Check(H5Aread(attribute, memory_type, numbers.data()), kBadAttribute));
  std::vector<std::string> items(count);
  std::ranges::transform(numbers, items.begin(), text_of);
  return items;
}

Items ReadItems(hid_t attribute, hid_t type, std::optional<DType> dtype, Index count) {
  const auto whole = [](auto number) { return Cat(number); };
  if (count == 0) return std::vector<std::string>();
  if (!dtype) return ReadTexts(attribute, type, count);
  if (IsFloat(*dtype)) return ReadNumbers<double>(attribute, H5T_NATIVE_DOUBLE, count, RealJson);
  if (dtype == DType::kBool) {
    return ReadNumbers<char>(attribute, type, count, [](char on) { return on ? "true" : "false"; });
  }
  return dtype == DType::kUint64
             ? ReadNumbers<std::uint64_t>(attribute, H5T_NATIVE_UINT64, count, whole)
             : ReadNumbers<std::int64_t>(attribute, H5T_NATIVE_INT64, count, whole);
}

std::string Nested(std::span<const std::string> items, std::span<const Index> shape) {
  if (shape.empty()) return items[0];
  if (items.empty()) return "[]";
  const std::size_t each = items.size() / shape[0];
  std::string json;
  for (Index i = 0; i < shape[0]; ++i) {
    json += (i == 0 ? "[" : ",") + Nested(items.subspan(i * each, each), shape.subspan(1));
  }
  return json + "]";
}

absl::StatusOr<std::optional<Attribute>> ReadAttribute(hid_t object, const std::string& name) {
  const Handle attribute(H5Aopen(object, name.c_str(), H5P_DEFAULT));
  REAXIS_RETURN_IF_ERROR(Check(attribute, kBadAttribute));
  const Handle type(H5Aget_type(attribute));
  const Handle space(H5Aget_space(attribute));
  Attribute result = {name};
  if (H5Tget_class(type) != H5T_STRING) {
    const absl::StatusOr<StoredType> stored = ReadType(type);
    if (!stored.ok() || IsComplex(stored->dtype) || H5Tget_class(type) == H5T_BITFIELD) {
      return std::nullopt;
    }
    result.dtype = stored->dtype;
  }
  const Index count = H5Sget_simple_extent_npoints(space);
  if (count < 0 || count > kMostItems) return std::nullopt;
  REAXIS_ASSIGN_OR_RETURN(const auto items, ReadItems(attribute, type, result.dtype, count));
  // netCDF writes empty text as no items.
  result.json = count == 1   ? items[0]
                : count == 0 ? (result.dtype ? "[]" : R"("")")
                             : Nested(items, ShapeOfSpace(space));
  return result;
}

template <typename Integer>
std::optional<std::string> IntegerBytes(const std::vector<std::string>& items) {
  std::string bytes;
  for (const std::string& item : items) {
    Integer number = 0;
    if (!absl::SimpleAtoi(item, &number)) return std::nullopt;
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
  return bytes;
}

}  // namespace

absl::StatusOr<Attributes> ReadAttributes(hid_t object, std::vector<std::string>& skipped) {
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* all) -> herr_t {
    static_cast<std::vector<std::string>*>(all)->emplace_back(name);
    return 0;
  };
  REAXIS_RETURN_IF_ERROR(
      Check(H5Aiterate2(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, add, &names), kBadAttribute));
  Attributes attributes;
  for (const std::string& name : names) {
    Allow();
    REAXIS_ASSIGN_OR_RETURN(std::optional<Attribute> attribute, ReadAttribute(object, name));
    if (attribute) {
      attributes.push_back(*std::move(attribute));
    } else {
      skipped.push_back(name);
    }
  }
  return attributes;
}

absl::Status WriteAttribute(hid_t object, const Attribute& attribute) {
  AttributeValues values = ValuesOf(attribute);
  if (values.kind == AttributeValues::kOther) {
    values = {AttributeValues::kTexts, {}, {attribute.json}};
  }
  const auto write = [&](hid_t type, hid_t memory_type, const void* data) {
    const std::string failure = Cat("cannot write the attribute ", Quoted(attribute.name));
    const Handle space = SpaceOfShape(values.shape);
    const Handle made(
        H5Acreate2(object, attribute.name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
    REAXIS_RETURN_IF_ERROR(Check(made, failure));
    return Check(values.items.empty() ? 0 : H5Awrite(made, memory_type, data), failure);
  };
  const auto write_numbers = [&](DType usual, DType in_memory, const void* data) {
    return write(TypeOf(attribute.dtype.value_or(usual)), TypeOf(in_memory), data);
  };
  if (attribute.dtype == DType::kBool) {
    std::string bools;
    for (const std::string& item : values.items) bools += item == "1" ? '\1' : '\0';
    return write_numbers(DType::kBool, DType::kBool, bools.data());
  }
  if (values.kind == AttributeValues::kTexts) {
    const Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, H5T_VARIABLE);
    H5Tset_cset(type, H5T_CSET_UTF8);
    std::vector<const char*> texts(values.items.size());
    std::ranges::transform(values.items, texts.begin(), &std::string::c_str);
    return write(type, type, static_cast<const void*>(texts.data()));
  }
  if (values.kind != AttributeValues::kReals) {
    if (const auto bytes = IntegerBytes<std::int64_t>(values.items)) {
      // netCDF has no bool, so only one that came from HDF5 is written as such.
      const DType usual = values.kind == AttributeValues::kBools ? DType::kInt8 : DType::kInt64;
      return write_numbers(usual, DType::kInt64, bytes->data());
    }
    if (const auto bytes = IntegerBytes<std::uint64_t>(values.items)) {
      return write_numbers(DType::kUint64, DType::kUint64, bytes->data());
    }
  }
  return write_numbers(DType::kFloat64, DType::kFloat64, NumbersOf(attribute).data());
}

}  // namespace reaxis::hdf5
