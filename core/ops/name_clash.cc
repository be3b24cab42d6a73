#include "core/ops/name_clash.h"

#include <algorithm>

namespace reaxis {

void NoteNameClash(const Value& first, const Value& second, Lowering& lowering) {
  const auto has = [](const Value& value, const std::string& name) {
    return std::ranges::count(value.labels(), name, &AxisLabel::name) > 0;
  };
  Index i = std::ssize(first.labels());
  Index j = std::ssize(second.labels());
  while (--i >= 0 && --j >= 0) {
    const std::string& one = first.labels()[i].name;
    const std::string& other = second.labels()[j].name;
    if (one.empty() || other.empty() || one == other) continue;
    if (first.shape()[i] == 1 || second.shape()[j] == 1) continue;
    if (!has(first, other) && !has(second, one)) continue;
    lowering.NoteSurprise(Cat("the axis ", Quoted(other), " meets ", Quoted(one),
                              ", for tensors line up by position; permute one, or add axes to it ",
                              "as in @name[:, None]"));
    return;
  }
}

}  // namespace reaxis
