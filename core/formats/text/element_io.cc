#include "core/formats/text/element_io.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

constexpr std::size_t kFlushBytes = std::size_t{256} << 10;

}  // namespace

ElementCollector::ElementCollector(std::optional<DType> dtype, std::shared_ptr<Spool> spool,
                                   Index start)
    : dtype_(dtype.value_or(DType::kFloat64)),
      by_default_(!dtype),
      spool_(std::move(spool)),
      start_(start),
      end_(start) {}

Parsed ElementCollector::Parse(std::string_view text, std::byte* element) {
  const Parsed parsed = ParseElement(text, dtype_, element);
  constexpr std::size_t kSafeDigits = 15;
  if (parsed == Parsed::kOk && by_default_ && text.size() > kSafeDigits) {
    std::uint64_t exact = 0;
    const char* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data() + (text[0] == '-' ? 1 : 0), end, exact);
    if (rest == end && error == std::errc() &&
        static_cast<long double>(exact) != static_cast<double>(exact)) {
      ++rounded_;
    }
  }
  return parsed;
}

absl::Status ElementCollector::Misfit(std::string_view text) const {
  const bool complex = !IsComplex(dtype_) && text.find_last_of("ij)") + 1 == text.size();
  return Invalid(
      Quoted(text), " is not a value of ", dtype_,
      complex ? "; for complex numbers pass --dtype complex128" : "; pass a --dtype that holds it");
}

absl::Status ElementCollector::Append(const std::byte* element) {
  pending_.insert(pending_.end(), element, element + ElementSize(dtype_));
  return pending_.size() < kFlushBytes ? absl::OkStatus() : Flush();
}

absl::Status ElementCollector::Flush() {
  const std::vector<std::byte> bytes = std::exchange(pending_, {});
  return spool_->WriteAt(std::exchange(end_, end_ + std::ssize(bytes)), bytes);
}

std::string ElementCollector::Note() const {
  if (rounded_ == 0) return "";
  return Cat("rounded ", rounded_, rounded_ == 1 ? " integer" : " integers",
             " to float64 (--dtype int64 is exact)");
}

absl::Status TextSink::Begin(std::span<const OutputSpec> outputs) {
  outputs_.assign(outputs.begin(), outputs.end());
  return absl::OkStatus();
}

absl::Status TextSink::Write(int output, Index /*offset*/, const SharedBytes& data) {
  REAXIS_RETURN_IF_ERROR(AdvanceTo(output));
  const std::size_t size = ElementSize(outputs_[output].spec.dtype);
  for (std::span<const std::byte> rest = data.bytes; !rest.empty();) {
    const auto part = rest.first(std::min(size - partial_.size(), rest.size()));
    rest = rest.subspan(part.size());
    if (part.size() == size) {
      AddElement(part.data(), text_);
    } else {
      partial_.insert(partial_.end(), part.begin(), part.end());
      if (partial_.size() == size) AddElement(std::exchange(partial_, {}).data(), text_);
    }
    if (text_.size() >= kFlushBytes) {
      REAXIS_RETURN_IF_ERROR(output_.Append(text_));
      text_.clear();
    }
  }
  return absl::OkStatus();
}

absl::Status TextSink::AdvanceTo(int output) {
  while (current_ < output) {
    if (current_ >= 0) EndOutput(text_);
    if (++current_ < std::ssize(outputs_)) {
      REAXIS_RETURN_IF_ERROR(StartOutput(current_, outputs_[current_].spec, text_));
    }
  }
  return absl::OkStatus();
}

absl::Status TextSink::Finish() {
  REAXIS_RETURN_IF_ERROR(AdvanceTo(static_cast<int>(outputs_.size())));
  return output_.Append(text_);
}

}  // namespace reaxis
