#include "tests/support/pattern_axes.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace reaxis::testing {

std::vector<PatternAxes::Group> PatternAxes::ParseSide(std::string_view text, Index ellipsis_rank) {
  std::string ellipsis;
  for (Index i = 0; i < ellipsis_rank; ++i) ellipsis += Cat(" _", i, " ");
  const std::string spaced =
      absl::StrReplaceAll(ToAbsl(text), {{"...", ellipsis}, {"(", " ( "}, {")", " ) "}});
  const std::vector<std::string> words = absl::StrSplit(spaced, ' ', absl::SkipEmpty());
  std::vector<Group> groups;
  bool open = false;
  for (std::string word : words) {
    if (!open) groups.emplace_back();
    if (word == "(" || word == ")") {
      open = word == "(";
      continue;
    }
    if (word[0] >= '0' && word[0] <= '9') {
      const Index extent = std::stoll(word);
      word = Cat("#", extents_.size());
      extents_[word] = extent;
    }
    groups.back().push_back(word);
  }
  return groups;
}

PatternAxes::PatternAxes(const Step& step, const Shape& shape) {
  const auto pattern = step.Get<std::string>("pattern");
  for (const auto& [name, size] : step.Get<std::vector<AxisSize>>("sizes")) extents_[name] = size;
  const std::string left_text = pattern.substr(0, pattern.find("->"));
  const Index ellipsis_rank = Rank(shape) - std::ssize(ParseSide(left_text, 0));
  const std::vector<Group> left = ParseSide(left_text, ellipsis_rank);
  right_ = ParseSide(pattern.substr(left_text.size() + 2), ellipsis_rank);
  for (std::size_t axis = 0; axis < left.size(); ++axis) {
    Index known = 1;
    for (const std::string& name : left[axis]) {
      known *= extents_.contains(name) ? extents_[name] : 1;
    }
    for (const std::string& name : left[axis]) {
      if (!extents_.contains(name)) extents_[name] = shape[axis] / known;
      left_.push_back(name);
    }
  }
}

Shape PatternAxes::Split() const {
  Shape shape;
  for (const std::string& name : left_) shape.push_back(extents_.at(name));
  return shape;
}

Indices PatternAxes::Reduced() const {
  Indices reduced;
  for (Index axis = 0; axis < std::ssize(left_); ++axis) {
    const auto holds = [&](const Group& group) { return std::ranges::count(group, left_[axis]); };
    if (std::ranges::none_of(right_, holds)) reduced.push_back(axis);
  }
  return reduced;
}

Tensor PatternAxes::Arrange(const Tensor& tensor) const {
  const Indices kept = RemainingAxes(Reduced(), Split());
  const Indices dense = DenseStrides(tensor.spec.shape, 1);
  std::map<std::string, Index> stride_of;
  for (std::size_t i = 0; i < kept.size(); ++i) stride_of[left_[kept[i]]] = dense[i];
  Shape spread;
  Indices strides;
  Shape grouped;
  for (const Group& group : right_) {
    grouped.push_back(1);
    for (const std::string& name : group) {
      spread.push_back(extents_.at(name));
      strides.push_back(stride_of[name]);
      grouped.back() *= spread.back();
    }
  }
  return Reshaped(Gathered(tensor, spread, strides), grouped);
}

Step WithPattern(Step step, Drawer& drawer, bool drops, bool adds) {
  std::string pattern;
  std::vector<AxisSize> sizes;
  std::vector<std::string> names;
  const Index ellipsis_at =
      drawer.random().OneIn(3) ? drawer.random().Between(0, drawer.rank()) : -1;
  for (Index axis = 0; axis < drawer.rank(); ++axis) {
    if (axis == ellipsis_at) {
      pattern += names.emplace_back("...") + " ";
      axis += drawer.random().Between(0, drawer.rank() - axis);
      if (axis == drawer.rank()) break;
    }
    if (drawer.shape()[axis] == 1 && drawer.random().OneIn(2)) {
      pattern += drawer.random().Pick({"1 ", "() "});
    } else if (drawer.random().OneIn(3)) {
      names.insert(names.end(), {Cat("a", axis), Cat("b", axis)});
      pattern += Cat("(a", axis, " b", axis, ") ");
      sizes.push_back(
          {Cat(drawer.random().Pick({"a", "b"}), axis), drawer.Divisor(drawer.shape()[axis])});
    } else {
      pattern += names.emplace_back(Cat("a", axis)) + " ";
    }
  }
  if (drops) std::erase_if(names, [&](const std::string&) { return drawer.random().OneIn(3); });
  if (adds && drawer.random().OneIn(2)) names.emplace_back(drawer.random().Pick({"2", "3"}));
  if (adds && drawer.random().OneIn(2)) {
    sizes.push_back({names.emplace_back("copies"), drawer.random().Pick({0, 1, 2, 2, 3, 3, 17})});
  }
  if (drawer.random().OneIn(4)) names.emplace_back("1");
  pattern += "->";
  const Indices order = drawer.random().Permutation(std::ssize(names));
  for (std::size_t i = 0; i < order.size(); ++i) {
    const std::string& name = names[order[i]];
    const bool grouped = i + 1 < order.size() && drawer.random().OneIn(3);
    pattern += grouped ? Cat(" (", name, " ", names[order[++i]], ")") : Cat(" ", name);
  }
  step.Set("pattern", pattern);
  step.Set("sizes", sizes);
  return step;
}

}  // namespace reaxis::testing
