#include "bench/kernel_cases.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis::testing {
namespace {

absl::StatusOr<TensorSpec> ParseSpec(const std::string& dtype, const std::string& shape) {
  TensorSpec spec;
  REAXIS_ASSIGN_OR_RETURN(spec.dtype, ParseDType(dtype));
  for (const absl::string_view extent : absl::StrSplit(shape, ',', absl::SkipEmpty())) {
    if (!absl::SimpleAtoi(extent, &spec.shape.emplace_back())) return Invalid("bad shape ", shape);
  }
  return spec;
}

absl::StatusOr<Operand> ParseOperand(absl::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(text, ':');
  Operand operand{parts[0]};
  if (parts.size() != 3 && (parts.size() != 4 || !absl::SimpleAtoi(parts[3], &operand.below))) {
    return Invalid("expected NAME:DTYPE:SHAPE or NAME:DTYPE:SHAPE:BELOW, not ", std::string(text));
  }
  REAXIS_ASSIGN_OR_RETURN(operand.spec, ParseSpec(parts[1], parts[2]));
  return operand;
}

// Multiplies the longest axis. Where there are operands, so is every number that equals its extent.
void Scale(double scale, Case& each) {
  std::vector<Index*> numbers;
  for (Index& extent : each.spec.shape) numbers.push_back(&extent);
  for (Operand& operand : each.operands) {
    for (Index& extent : operand.spec.shape) numbers.push_back(&extent);
    numbers.push_back(&operand.below);
  }
  Index longest = 0;
  for (const Index* number : numbers) longest = std::max(longest, *number);
  for (Index* number : numbers) {
    if (*number != longest) continue;
    *number = std::max<Index>(std::llround(static_cast<double>(longest) * scale), 1);
    if (each.operands.empty()) return;
  }
}

}  // namespace

absl::StatusOr<Case> ParseCase(std::vector<std::string> cells, double scale) {
  if (cells.size() == 5) cells.emplace_back();
  if (cells.size() != 6) {
    return Invalid("expected suite, case, dtype, shape, chain and any operands, with tabs");
  }
  Case result{.suite = cells[0], .name = cells[1], .chain = cells[4]};
  REAXIS_ASSIGN_OR_RETURN(result.spec, ParseSpec(cells[2], cells[3]));
  for (const absl::string_view text : absl::StrSplit(cells[5], ' ', absl::SkipEmpty())) {
    REAXIS_ASSIGN_OR_RETURN(result.operands.emplace_back(), ParseOperand(text));
  }
  if (scale != 1) Scale(scale, result);
  if (result.operands.empty() && result.chain.find("@y") != std::string::npos) {
    result.operands.push_back({"y", result.spec});
  }
  REAXIS_RETURN_IF_ERROR(ByteSize(result.spec).status());
  for (const Operand& operand : result.operands) {
    REAXIS_RETURN_IF_ERROR(ByteSize(operand.spec).status());
  }
  return result;
}

// Making values is slow, so a stretch of them repeats. Its length is a prime, which no extent is
// likely to share, and so misplaced elements still show.
// Indices do not repeat, or what they pick would stay in cache.
Tensor RandomTensor(Random& random, const Operand& operand, const Buffer& buffer) {
  constexpr Index kPeriod = 100'003;
  const auto& [name, spec, below] = operand;
  const TensorSpec stretch{spec.dtype, {std::min(kPeriod, ElementCount(spec.shape))}};
  const Tensor values = below > 0 ? RandomUniform(random, spec, 0, static_cast<double>(below - 1))
                        : IsFloat(PartType(spec.dtype)) ? RandomUniform(random, stretch, -1, 1)
                                                        : RandomBits(random, stretch);
  const std::span<const std::byte> bytes = values.data.bytes;
  for (std::size_t done = 0; done < buffer.bytes.size(); done += bytes.size()) {
    std::memcpy(buffer.data() + done, bytes.data(),
                std::min(bytes.size(), buffer.bytes.size() - done));
  }
  return Tensor{name, spec, buffer.Share()};
}

}  // namespace reaxis::testing
