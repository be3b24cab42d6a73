#include "server/record.h"

#include <atomic>
#include <cstdint>
#include <random>
#include <string_view>

#include "core/base/text.h"
#include "core/ops/chain_text.h"
#include "core/tensor/dtype.h"
#include "wire/request_id.h"

namespace reaxis::server {
namespace {

std::string NewRequestId() {
  static std::atomic<std::uint64_t> next = std::mt19937_64(std::random_device()())();
  return absl::StrCat(absl::Hex(next++, absl::kZeroPad16));
}

// The trace id of a W3C traceparent, which is VERSION-TRACE-PARENT-FLAGS. It is empty if the header
// is not valid.
std::string_view TraceId(std::string_view header) {
  constexpr std::string_view kForm = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  constexpr std::string_view kDigits = "0123456789abcdef";
  if (header.size() < kForm.size() || header.starts_with("ff")) return {};
  // Only a later version may have more parts.
  if (header.size() > kForm.size() && (header.starts_with("00") || header[kForm.size()] != '-')) {
    return {};
  }
  for (std::size_t i = 0; i < kForm.size(); ++i) {
    if (kForm[i] == '-' ? header[i] != '-' : kDigits.find(header[i]) == kDigits.npos) return {};
  }
  const auto is_zero = [](std::string_view id) { return id.find_first_not_of('0') == id.npos; };
  const std::string_view trace = header.substr(3, 32);
  return is_zero(trace) || is_zero(header.substr(36, 16)) ? std::string_view() : trace;
}

}  // namespace

CallRecord StartRecord(wire::Method method, const Stream& stream) {
  const std::string_view given = stream.Metadata(wire::kRequestIdKey);
  const bool fit = wire::IsRequestId(given);
  return {.method = method,
          .id = fit ? std::string(given) : NewRequestId(),
          .peer = stream.Peer(),
          .has_callers_id = fit,
          .trace_id = std::string(TraceId(stream.Metadata(wire::kTraceKey)))};
}

void NoteRequest(const wire::Request& request, CallRecord& record) {
  constexpr std::size_t kLongestName = 40;
  record.chain = ToText(*request.chain);
  if (request.inputs.empty()) return;
  record.input = ToText(request.inputs[0].spec);
  record.other_inputs = Joined(std::span(request.inputs).subspan(1), ", ", [](const Input& input) {
    return Cat("@", Printable(input.name, kLongestName), " ", input.spec);
  });
}

}  // namespace reaxis::server
