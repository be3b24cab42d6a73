// What becomes of a chain's text, as a string that a test can compare.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/ops/chain_text.h"
#include "core/ops/resolve.h"
#include "core/tensor/dtype.h"

namespace reaxis {

// The outputs' specs, or else the message that refuses the chain.
inline std::string Outcome(std::string_view text, const std::vector<InputSpec>& inputs) {
  const absl::StatusOr<Chain> chain = ParseChain(text);
  const absl::StatusOr<ResolvedChain> resolved =
      chain.ok() ? Resolve(*chain, inputs) : chain.status();
  if (!resolved.ok()) {
    EXPECT_EQ(resolved.status().code(), absl::StatusCode::kInvalidArgument) << text;
    return std::string(resolved.status().message());
  }
  std::string outputs;
  for (const OutputSpec& output : resolved->outputs) {
    outputs +=
        output.name == "result" ? Cat(output.spec) : Cat(output.name, ": ", output.spec, ";");
  }
  return outputs;
}

// On float32 [2,3,4], with a few other inputs at hand.
inline std::string Outcome(std::string_view text) {
  using enum DType;
  return Outcome(text, {{"", {kFloat32, {2, 3, 4}}},
                        {"same", {kFloat32, {2, 3, 4}}},
                        {"matrix", {kFloat32, {3, 4}}},
                        {"mask", {kBool, {2, 3}}},
                        {"waves", {kComplex64, {2, 3, 4}}},
                        {"order", {kInt32, {3}}, Indices{2, 0, 1}},
                        {"late", {kInt32, {3}}}});
}

}  // namespace reaxis
