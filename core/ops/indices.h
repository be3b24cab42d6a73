// What the steps that take a tensor of indices or labels share.
#pragma once

#include <string_view>
#include <vector>

#include "core/ops/lowering.h"

namespace reaxis {

// The argument, if it is a tensor of integers. `noun` is what messages call its elements.
absl::StatusOr<Value> IntegerArgument(const Step& step, std::string_view parameter,
                                      std::string_view noun, Lowering& lowering);

// Adds the operands that an IndexRange is checked on: the least and the greatest of `indices`.
// There are none for an empty tensor.
absl::Status AppendExtremes(const Value& indices, std::vector<Value>& operands);

}  // namespace reaxis
