#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <vector>

#include "core/base/text.h"
#include "core/ops/chain_text.h"
#include "core/ops/scanner.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// The arguments of one step, each as text.
using Words = std::vector<std::string>;

// One item alone, or any other number of them in brackets.
std::string OneOrList(const Words& items) {
  return items.size() == 1 ? items[0] : Cat("[", Joined(items, ","), "]");
}

std::string Spread(const Indices& integers) { return Joined(integers, ","); }

// The shortest text that reads back as the same double.
std::string RealText(double real) {
  if (std::isnan(real)) return "nan";
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), real).ptr};
}

void AddFlag(std::string_view name, bool set, Words& words) {
  if (set) words.push_back(Cat(name, "=true"));
}

void AddAxes(std::string_view name, const std::optional<Indices>& axes, Words& words) {
  if (axes) words.push_back(Cat(name, "=", *axes));
}

void AddPattern(const std::string& pattern, const std::vector<AxisSize>& sizes, Words& words) {
  constexpr std::array<std::string_view, 9> kParameters = {
      "op", "pattern", "axes", "axis", "keepdims", "ddof", "skip_nan", "mask", "dtype"};
  words.push_back(Quote(pattern));
  for (const auto& [name, size] : sizes) {
    const bool plain = IsPlainName(name) && std::ranges::count(kParameters, name) == 0;
    words.push_back(Cat(plain ? name : Quote(name), "=", size));
  }
}

Words WordsOf(const PermuteStep& step) {
  Words words;
  if (!step.axes.empty()) words.push_back(Spread(step.axes));
  if (!step.axes_from.empty()) words.push_back(TensorText(step.axes_from));
  AddFlag("inverse", step.inverse, words);
  return words;
}

Words WordsOf(const SwapAxesStep& step) { return {Spread({step.axis1, step.axis2})}; }

Words WordsOf(const MoveAxisStep& step) {
  if (step.source.size() == 1 && step.destination.size() == 1) {
    return {Spread({step.source[0], step.destination[0]})};
  }
  return {FormatList(step.source), FormatList(step.destination)};
}

Words WordsOf(const ReshapeStep& step) { return {Spread(step.shape)}; }

template <typename PatternStep>
  requires std::is_same_v<PatternStep, RearrangeStep> || std::is_same_v<PatternStep, RepeatStep>
Words WordsOf(const PatternStep& step) {
  Words words;
  AddPattern(step.pattern, step.sizes, words);
  return words;
}

Words WordsOf(const SliceStep& step) {
  const auto bound = [](std::optional<Index> index) { return index ? Cat(*index) : ""; };
  Words words;
  for (const SliceStep::Item& item : step.items) {
    if (const auto* index = std::get_if<Index>(&item)) {
      words.push_back(Cat(*index));
    } else if (const auto* range = std::get_if<SliceStep::Range>(&item)) {
      words.push_back(Cat(bound(range->start), ":", bound(range->stop), range->step ? ":" : "",
                          bound(range->step)));
    } else {
      words.emplace_back(std::holds_alternative<SliceStep::Ellipsis>(item) ? "..." : "None");
    }
  }
  return words;
}

Words WordsOf(const SubtensorStep& step) { return {Cat(step.index), Cat("axes=", step.axes)}; }

template <typename JoinStep>
  requires std::is_same_v<JoinStep, ConcatStep> || std::is_same_v<JoinStep, StackStep>
Words WordsOf(const JoinStep& step) {
  Words words;
  for (const TensorName& name : step.others) words.push_back(TensorText(name));
  words.push_back(Cat("axis=", step.axis));
  return words;
}

Words WordsOf(const PutStep& step) {
  return {TensorText(step.value), Cat("index=", step.index), Cat("axis=", step.axis)};
}

Words WordsOf(const CastStep& step) {
  Words words = {ToText(step.dtype)};
  if (step.round_to_nearest) words.emplace_back("round=nearest");
  return words;
}

Words WordsOf(const AffineStep& step) {
  Words words;
  bool axis_matters = step.axis != AffineStep().axis;
  const auto add = [&](std::string_view name, const std::vector<double>& reals) {
    if (reals.empty()) return;
    Words items(reals.size());
    std::ranges::transform(reals, items.begin(), RealText);
    words.push_back(Cat(name, "=", OneOrList(items)));
    axis_matters |= reals.size() > 1;
  };
  add("scale", step.scale);
  add("offset", step.offset);
  add("mean", step.mean);
  add("std", step.std);
  if (axis_matters) words.push_back(Cat("axis=", step.axis));
  return words;
}

Words WordsOf(const NormalizeStep& step) {
  Words words;
  AddAxes("axes", step.axes, words);
  return words;
}

Words WordsOf(const ReduceStep& step) {
  Words ops;
  for (const ReduceOp op : step.ops) ops.emplace_back(OpName(op));
  Words words = {OneOrList(ops)};
  if (!step.pattern.empty()) AddPattern(step.pattern, step.sizes, words);
  AddAxes("axes", step.axes, words);
  AddFlag("keepdims", step.keepdims, words);
  if (step.ddof != 0) words.push_back(Cat("ddof=", RealText(step.ddof)));
  AddFlag("skip_nan", step.skip_nan, words);
  if (!step.mask.empty()) words.push_back(Cat("mask=", TensorText(step.mask)));
  if (step.dtype) words.push_back(Cat("dtype=", *step.dtype));
  return words;
}

Words WordsOf(const CompareStep& step) {
  Words words = {std::string(OpName(step.op)), TensorText(step.other)};
  AddAxes("axes", step.axes, words);
  AddAxes("other_axes", step.other_axes, words);
  AddFlag("all_pairs", step.all_pairs, words);
  AddFlag("keepdims", step.keepdims, words);
  return words;
}

}  // namespace

std::string TensorText(const TensorName& name) {
  return Cat("@", IsPlainName(name) ? name : Quote(name));
}

std::string ToText(const Step& step) {
  const Words words = std::visit([](const auto& each) { return WordsOf(each); }, step);
  return Cat(StepName(step), "(", Joined(words, ", "), ")");
}

std::string ToText(const Chain& chain) { return Joined(chain.steps, " | "); }

}  // namespace reaxis
