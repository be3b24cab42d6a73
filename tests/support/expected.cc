#include "tests/support/expected.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_format.h"
#include "core/base/text.h"

namespace reaxis::testing {

void NewExpected::Set(Index i, Real exact, Real scale) {
  constexpr Real kRelativeError = 0x1p-47L;  // 64 roundings.
  const bool inexact = scale != 0 && std::isfinite(exact) && std::isfinite(scale);
  SetWithin(i, exact, inexact ? scale * kRelativeError : 0);
}

void NewExpected::SetWithin(Index i, Real exact, Real slack) {
  tensor_.Set(i, exact);
  if (tensor_.tensor().spec.dtype == DType::kBool) {
    lowest_.Set(i, !(std::abs(exact) <= slack));
    highest_.Set(i, exact != 0 || slack != 0);
  } else {
    lowest_.Set(i, exact - slack);
    highest_.Set(i, exact + slack);
  }
}

void NewExpected::SetUnknown(Index i) {
  tensor_.Set(i, NAN);
  // This dtype has no infinity.
  const Real most = tensor_.tensor().spec.dtype == DType::kFloat8E4m3fn ? 448 : kInf;
  lowest_.Set(i, -most);
  highest_.Set(i, most);
}

std::string Mismatch(const Tensor& actual, const Expected& expected) {
  const Tensor& right = expected.tensor;
  if (actual.spec != right.spec) return Cat("got ", actual.spec, " instead of ", right.spec);
  const std::span<const std::byte> bytes = actual.data.bytes;
  if (bytes.size() != right.data.bytes.size()) return Cat("got ", bytes.size(), " bytes");
  if (bytes.empty() || std::memcmp(bytes.data(), right.data.bytes.data(), bytes.size()) == 0) {
    return "";
  }
  const Numbers got(actual);
  const Numbers wanted(right);
  const auto describe = [&](Index i, const char* how) {
    return absl::StrFormat("number %d of %s is %.20Lg instead of %.20Lg%s", i, ToText(actual.spec),
                           got[i], wanted[i], how);
  };
  if (expected.bitwise) {
    const Index byte = std::ranges::mismatch(bytes, right.data.bytes).in1 - bytes.begin();
    return describe(byte / ElementSize(PartType(actual.spec.dtype)), ", bit for bit");
  }
  const Numbers lowest(expected.lowest);
  const Numbers highest(expected.highest);
  for (Index i = 0; i < got.size(); ++i) {
    const Real value = got[i];
    const bool right_value =
        std::isnan(value) ? std::isnan(wanted[i]) || std::isnan(lowest[i]) || std::isnan(highest[i])
                          : value == wanted[i] || value == lowest[i] || value == highest[i] ||
                                (lowest[i] < value && value < highest[i]);
    if (!right_value) return describe(i, "");
  }
  return "";
}

}  // namespace reaxis::testing
