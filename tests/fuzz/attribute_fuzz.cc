// The text of an attribute, read as values and as the packing of a variable.
#include <array>
#include <cstdint>
#include <string>

#include "core/base/status.h"
#include "core/formats/variables/packing.h"
#include "core/formats/variables/values.h"
#include "core/tensor/dtype.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reaxis;  // NOLINT(google-build-using-namespace)
  const std::string json(reinterpret_cast<const char*>(data), size);
  const AttributeValues values = ValuesOf({.json = json});
  REAXIS_CHECK(values.kind == AttributeValues::kOther ||
               ElementCount(values.shape) == std::ssize(values.items));

  const std::array<std::byte, kLargestElement> element = {std::byte{7}};
  for (const char* name : {"scale_factor", "add_offset", "_FillValue", "_Unsigned"}) {
    for (const DType dtype : AllDTypes()) {
      Member member = {
          .tensor = Input::FromBytes({dtype, {1}}, std::span(element).first(ElementSize(dtype))),
          .variable = std::make_shared<Variable>(Variable{{{name, json}}})};
      Unpack(member);
      if (!member.tensor.ok()) continue;
      std::array<std::byte, kLargestElement> value = {};
      const Index width = ElementSize(member.tensor->spec.dtype);
      REAXIS_CHECK(member.tensor->store->Read(0, std::span(value).first(width)).ok());
    }
  }
  return 0;
}
