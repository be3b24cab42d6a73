// The layout steps that a pattern describes.
#include <utility>

#include "core/base/status.h"
#include "core/ops/lowering.h"
#include "core/ops/pattern.h"

namespace reaxis {
namespace {

absl::Status LowerPattern(PatternKind kind, std::string_view pattern,
                          std::span<const AxisSize> sizes, Draft& tensor) {
  REAXIS_ASSIGN_OR_RETURN(BoundPattern bound, BindPattern(kind, pattern, sizes, tensor.spec()));
  tensor.Add(Reshape{std::move(bound.split)});
  tensor.Add(Transpose{std::move(bound.order)});
  tensor.Add(Reshape{std::move(bound.spread)});
  tensor.Add(Broadcast{std::move(bound.repeated)});
  tensor.Add(Reshape{std::move(bound.result)});
  return absl::OkStatus();
}

}  // namespace

absl::Status Lower(const RearrangeStep& step, Lowering& lowering) {
  return LowerPattern(PatternKind::kRearrange, step.pattern, step.sizes, lowering.tensor());
}

absl::Status Lower(const RepeatStep& step, Lowering& lowering) {
  return LowerPattern(PatternKind::kRepeat, step.pattern, step.sizes, lowering.tensor());
}

}  // namespace reaxis
