// Any pattern is refused, or gives a recipe that accounts for every element. An input is up to
// three lines: the pattern; the shape, as one character for each extent; and the sizes of axes, as
// pairs of a letter and such a character. A digit stands for itself, and a letter for a huge
// number.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/status.h"
#include "core/ops/pattern.h"

namespace reaxis {
namespace {

Index NumberOf(char code) {
  const int value = static_cast<unsigned char>(code) % 128;
  return value < 'A' ? value - '0' : kMaxIndex >> (value - 'A');
}

void CheckRecipe(PatternKind kind, const BoundPattern& recipe, const Shape& shape) {
  REAXIS_CHECK(ElementCount(recipe.split) == ElementCount(shape));
  REAXIS_CHECK(kind == PatternKind::kReduce || recipe.reduced.empty());
  Shape kept;
  for (Index axis = 0; axis < Rank(recipe.split); ++axis) {
    if (!std::ranges::binary_search(recipe.reduced, axis)) kept.push_back(recipe.split[axis]);
  }
  Indices sorted = recipe.order;
  std::ranges::sort(sorted);
  REAXIS_CHECK(sorted.size() == kept.size());
  for (Index axis = 0; axis < Rank(sorted); ++axis) REAXIS_CHECK(sorted[axis] == axis);
  REAXIS_CHECK(ElementCount(recipe.spread) == ElementCount(kept));
  REAXIS_CHECK(kind == PatternKind::kRepeat || recipe.repeated == recipe.spread);
  REAXIS_CHECK(ElementCount(recipe.result) == ElementCount(recipe.repeated));
}

void Try(std::string_view text) {
  std::array<std::string_view, 3> lines;
  for (std::string_view& line : lines) {
    line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  TensorSpec tensor{DType::kInt16};
  for (const char code : lines[1]) tensor.shape.push_back(NumberOf(code));
  if (!ByteSize(tensor).ok()) return;
  std::vector<AxisSize> sizes;
  for (std::size_t i = 0; i + 1 < lines[2].size(); i += 2) {
    sizes.push_back({{lines[2][i]}, NumberOf(lines[2][i + 1])});
  }
  using enum PatternKind;
  for (const PatternKind kind : {kRearrange, kRepeat, kReduce}) {
    const absl::StatusOr<BoundPattern> recipe = BindPattern(kind, lines[0], sizes, tensor);
    if (recipe.ok()) {
      CheckRecipe(kind, *recipe, tensor.shape);
    } else {
      REAXIS_CHECK(absl::IsInvalidArgument(recipe.status()));
    }
  }
}

}  // namespace
}  // namespace reaxis

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
