#include "core/formats/json/nest.h"

#include <algorithm>
#include <array>

#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis {

NestReader::NestReader(std::optional<DType> dtype, std::shared_ptr<Spool> spool, Index start)
    : dtype_(dtype.value_or(DType::kFloat64)),
      elements_(dtype ? PartType(*dtype) : dtype, std::move(spool), start) {}

absl::Status NestReader::Handle(const JsonEvent& event) {
  if (event.kind == JsonEvent::kObject) {
    return Invalid("an object is among the numbers; a tensor is arrays within arrays");
  }
  if (event.kind == JsonEvent::kEnd) return Close();
  const std::size_t depth = counts_.size();
  ++(depth > 0 ? counts_.back() : nests_);
  if (event.kind == JsonEvent::kArray) {
    if (rank_ && depth >= *rank_) return Invalid("ragged arrays: expected a number, not an array");
    if (depth == kMaxRank + (IsComplex(dtype_) ? 1 : 0)) {
      return Invalid("arrays are nested too deep: the highest rank is ", kMaxRank);
    }
    if (depth == shape_.size()) shape_.push_back(-1);
    counts_.push_back(0);
    return absl::OkStatus();
  }
  if (depth != shape_.size()) {
    return Invalid("ragged arrays: expected an array, not ", Quoted(event.text, 40));
  }
  rank_ = depth;
  return AddNumber(event);
}

absl::Status NestReader::Close() {
  const Index count = counts_.back();
  counts_.pop_back();
  Index& extent = shape_[counts_.size()];
  if (extent >= 0 && extent != count) {
    return Invalid("ragged arrays: this one has length ", count, ", and the first had ", extent);
  }
  extent = count;
  return absl::OkStatus();
}

absl::Status NestReader::AddNumber(const JsonEvent& event) {
  std::string_view text = event.text;
  if (event.kind == JsonEvent::kWord) {
    if (text == "null") ++nulls_;
    text = text == "null" ? "nan" : text == "true" ? "1" : "0";
  }
  std::array<std::byte, kLargestElement> element;
  const Parsed parsed = elements_.Parse(text, element.data());
  if (parsed == Parsed::kNotANumber) return Invalid(Quoted(text), " is not a number");
  if (parsed == Parsed::kDoesNotFit) return elements_.Misfit(event.text);
  return elements_.Append(element.data());
}

absl::StatusOr<Input> NestReader::Finish(const Shape& outer, const std::optional<Shape>& declared) {
  REAXIS_RETURN_IF_ERROR(Flush());
  Shape shape = shape_;
  if (IsComplex(dtype_) && rank_) {
    if (shape.empty() || shape.back() != 2) {
      return Invalid("each element of ", dtype_, " must be a pair, [real, imaginary]");
    }
    shape.pop_back();
  }
  if (declared && *declared != shape) {
    REAXIS_RETURN_IF_ERROR(ByteSize({dtype_, *declared}).status());
    // Flat data may have any shape, and nothing shows what lies within an empty array.
    const Index count = ElementCount(shape);
    const bool starts_so = std::ranges::mismatch(shape, *declared).in1 == shape.end();
    if (count != ElementCount(*declared) || !(shape.size() == 1 || (count == 0 && starts_so))) {
      return Invalid("its shape is ", *declared, ", but its data has the shape ", shape);
    }
    shape = *declared;
  }
  shape.insert(shape.begin(), outer.begin(), outer.end());
  Input tensor = {.spec = {dtype_, std::move(shape)}, .store = elements_.store()};
  REAXIS_RETURN_IF_ERROR(ByteSize(tensor.spec).status());
  return tensor;
}

std::string NestReader::Note() const {
  return nulls_ > 0 ? Cat("read ", nulls_, " null as NaN") : elements_.Note();
}

}  // namespace reaxis
