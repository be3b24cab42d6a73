#include "core/ops/pattern.h"

#include <algorithm>
#include <charconv>
#include <system_error>
#include <vector>

#include "core/base/status.h"
#include "core/ops/checks.h"
#include "core/ops/scanner.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

constexpr std::string_view kArrow = "->";
constexpr std::string_view kDots = "...";
constexpr std::string_view kEllipsisCharacter = "…";
constexpr Index kUnknown = -1;

// NumPy's highest rank, which bounds what einops can do.
constexpr std::size_t kMaxAxes = 64;

struct Axis {
  bool anonymous() const { return IsDigit(name[0]); }

  std::string_view name;  // A name, kDots, or the digits of an anonymous axis.
  Index extent = kUnknown;
  int group = 0;    // The axis of the tensor that this one is, or is a part of.
  int ordinal = 0;  // Tells apart the axes that an ellipsis stands for.
};

// One side of the arrow. A unit axis, "1" or "()", is a group without axes.
struct Side {
  // The same axis on this side, or null. No two anonymous axes are the same.
  Axis* Find(const Axis& wanted) {
    const auto found = std::ranges::find_if(axes, [&](const Axis& axis) {
      return axis.name == wanted.name && axis.ordinal == wanted.ordinal && !axis.anonymous();
    });
    return found == axes.end() ? nullptr : found;
  }

  std::vector<std::string_view> Names() const {
    std::vector<std::string_view> names;
    for (const Axis& axis : axes) {
      if (axis.name != kDots && !axis.anonymous()) names.push_back(axis.name);
    }
    return names;
  }

  absl::InlinedVector<Axis, 8> axes;
  int groups = 0;
  bool ellipsis_in_parentheses = false;
};

absl::Status TooManyAxes() { return Invalid("a side may have at most ", kMaxAxes, " axes"); }

// Takes the ellipsis, name or number that starts `text`.
absl::StatusOr<Axis> ReadAxis(std::string_view& text) {
  for (const std::string_view ellipsis : {kDots, kEllipsisCharacter}) {
    if (!text.starts_with(ellipsis)) continue;
    text.remove_prefix(ellipsis.size());
    return Axis{kDots};
  }
  Axis axis{text.substr(0, std::ranges::find_if_not(text, IsNameCharacter) - text.begin())};
  if (axis.name.empty()) {
    return Invalid("unexpected ", Quoted(text.substr(0, 1)),
                   "; a side holds names, numbers, parentheses and '...'");
  }
  text.remove_prefix(axis.name.size());
  if (axis.anonymous()) {
    const auto [rest, error] = std::from_chars(axis.name.begin(), axis.name.end(), axis.extent);
    if (rest != axis.name.end() || error != std::errc() || axis.extent == 0) {
      return Invalid("axis ", Quoted(axis.name), " is neither a name nor a positive 64-bit length");
    }
  } else if (axis.name.starts_with('_') || axis.name.ends_with('_')) {
    return Invalid("axis ", Quoted(axis.name), " may not start or end with '_'");
  }
  return axis;
}

absl::StatusOr<Side> ParseSide(std::string_view text) {
  Side side;
  bool in_parentheses = false;
  while (!text.empty()) {
    if (side.axes.size() > kMaxAxes) return TooManyAxes();
    const char next = text[0];
    if (next == '(' || next == ')') {
      if (in_parentheses == (next == '(')) {
        return Invalid(in_parentheses ? "parentheses cannot be nested" : "a ')' has no '('");
      }
      in_parentheses = !in_parentheses;
      if (!in_parentheses) ++side.groups;
      text.remove_prefix(1);
    } else if (IsSpace(next)) {
      text.remove_prefix(1);
    } else {
      REAXIS_ASSIGN_OR_RETURN(Axis axis, ReadAxis(text));
      if (side.Find(axis) != nullptr) {
        return Invalid("axis ", Quoted(axis.name), " is repeated; it may appear once on a side");
      }
      if (axis.name == kDots) side.ellipsis_in_parentheses = in_parentheses;
      axis.group = in_parentheses ? side.groups : side.groups++;
      if (axis.extent != 1) side.axes.push_back(axis);
    }
  }
  if (in_parentheses) return Invalid("a '(' has no ')'");
  return side;
}

// Every axis of `side` must be on the other one too.
absl::Status CheckAllMatched(const Side& side, std::string_view side_name, Side& other,
                             std::string_view remedy) {
  for (const Axis& axis : side.axes) {
    if (other.Find(axis) != nullptr) continue;
    // A misspelt axis is one of the others that have no match.
    std::vector<std::string_view> unmatched = other.Names();
    const std::vector<std::string_view> matched = side.Names();
    std::erase_if(unmatched, [&](auto name) { return std::ranges::count(matched, name) > 0; });
    const std::string suggestion = axis.anonymous() ? "" : Suggestion(axis.name, unmatched);
    return Invalid("axis ", Quoted(axis.name), " appears only on the ", side_name,
                   suggestion.empty() ? Cat("; ", remedy) : suggestion);
  }
  return absl::OkStatus();
}

// Replaces the ellipsis by `count` axes.
void ExpandEllipsis(Side& side, int count) {
  Axis* ellipsis = side.Find({kDots});
  if (ellipsis == nullptr) return;
  const int spacing = side.ellipsis_in_parentheses ? 0 : 1;
  const int group = ellipsis->group;
  const auto after = side.axes.erase(ellipsis);
  for (auto axis = after; axis != side.axes.end(); ++axis) axis->group += spacing * (count - 1);
  side.groups += spacing * (count - 1);
  const auto first = side.axes.insert(after, count, Axis{kDots});
  for (int i = 0; i < count; ++i) first[i] = {kDots, kUnknown, group + spacing * i, i};
}

absl::Status FitRank(Side& left, Side& right, const Shape& shape) {
  const bool elastic = left.Find({kDots}) != nullptr;
  if (left.ellipsis_in_parentheses) return Invalid("'...' cannot be in parentheses on the left");
  if (!elastic && right.Find({kDots}) != nullptr) {
    return Invalid("'...' appears only on the right; it stands for axes on the left");
  }
  const int fixed = left.groups - (elastic ? 1 : 0);
  if (elastic ? Rank(shape) < fixed : Rank(shape) != fixed) {
    return Invalid("the left side needs rank ", fixed, elastic ? " or more" : "", ", but shape ",
                   shape, " has rank ", Rank(shape));
  }
  for (Side* side : {&left, &right}) {
    ExpandEllipsis(*side, Rank(shape) - fixed);
    if (side->axes.size() > kMaxAxes) return TooManyAxes();
  }
  return absl::OkStatus();
}

absl::Status ApplySizes(std::span<const AxisSize> sizes, Side& left, Side& right) {
  for (const auto& [name, size] : sizes) {
    Axis* axis = left.Find({name});
    if (axis == nullptr) axis = right.Find({name});
    if (axis == nullptr || name == kDots) {
      std::vector<std::string_view> names = left.Names();
      for (const std::string_view other : right.Names()) {
        if (left.Find({other}) == nullptr) names.push_back(other);
      }
      return Invalid("a size is given for the ", UnknownName("axis", name, names));
    }
    if (axis->extent != kUnknown) return Invalid("the size of ", Quoted(name), " is given twice");
    if (size < 0) {
      return Invalid("the size of ", Quoted(name), " is ", size, "; it must be 0 or more");
    }
    axis->extent = size;
  }
  return absl::OkStatus();
}

// Works out the one extent of a group on the left that may be unknown.
absl::Status InferExtent(Side& left, int group, const Shape& shape) {
  Shape known;
  Axis* unknown = nullptr;
  for (Axis& axis : left.axes) {
    if (axis.group != group) continue;
    if (axis.extent != kUnknown) {
      known.push_back(axis.extent);
    } else if (unknown == nullptr) {
      unknown = &axis;
    } else {
      return Invalid("the sizes of both ", Quoted(unknown->name), " and ", Quoted(axis.name),
                     " are unknown; give one, as in ", Printable(axis.name), "=2");
    }
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(known, 1));
  const Index product = ElementCount(known);
  const Index extent = shape[group];
  if (unknown == nullptr ? extent != product : product == 0 || extent % product != 0) {
    if (unknown != nullptr && extent == 0) {
      return Invalid("the size of ", Quoted(unknown->name), " cannot be worked out beside a 0");
    }
    return Invalid("axis ", group, " of shape ", shape, " has extent ", extent, ", but must be ",
                   unknown == nullptr ? "" : "a multiple of ", product);
  }
  if (unknown != nullptr) unknown->extent = extent / product;
  return absl::OkStatus();
}

absl::StatusOr<BoundPattern> MakeRecipe(Side& left, Side& right, Index element_size) {
  BoundPattern bound;
  Indices position_after_folding;
  for (const Axis& axis : left.axes) {
    position_after_folding.push_back(Rank(bound.split) - Rank(bound.reduced));
    if (right.Find(axis) == nullptr) bound.reduced.push_back(Rank(bound.split));
    bound.split.push_back(axis.extent);
  }
  for (const Axis& axis : right.axes) {
    const Axis* source = left.Find(axis);
    if (source != nullptr) {
      bound.order.push_back(position_after_folding[source - left.axes.data()]);
    } else if (axis.extent == kUnknown) {
      return Invalid("the new axis ", Quoted(axis.name), " needs a size, as in ",
                     Printable(axis.name), "=2");
    }
    bound.spread.push_back(source != nullptr ? source->extent : 1);
    bound.repeated.push_back(source != nullptr ? source->extent : axis.extent);
  }
  REAXIS_RETURN_IF_ERROR(CheckSize(bound.split, element_size));
  REAXIS_RETURN_IF_ERROR(CheckSize(bound.repeated, element_size));
  bound.result.assign(right.groups, 1);
  for (std::size_t i = 0; i < right.axes.size(); ++i) {
    bound.result[right.axes[i].group] *= bound.repeated[i];
  }
  return bound;
}

absl::StatusOr<BoundPattern> Bind(PatternKind kind, std::string_view pattern,
                                  std::span<const AxisSize> sizes, const TensorSpec& tensor) {
  const std::size_t arrow = pattern.find(kArrow);
  if (arrow == std::string_view::npos || arrow != pattern.rfind(kArrow)) {
    return Invalid("there must be one '->', as in 'h w -> w h'");
  }
  REAXIS_ASSIGN_OR_RETURN(Side left, ParseSide(pattern.substr(0, arrow)));
  REAXIS_ASSIGN_OR_RETURN(Side right, ParseSide(pattern.substr(arrow + kArrow.size())));
  if (kind != PatternKind::kRepeat) {
    REAXIS_RETURN_IF_ERROR(CheckAllMatched(right, "right", left, "only repeat adds axes"));
  }
  if (kind != PatternKind::kReduce) {
    REAXIS_RETURN_IF_ERROR(CheckAllMatched(left, "left", right, "only reduce removes axes"));
  }
  REAXIS_RETURN_IF_ERROR(FitRank(left, right, tensor.shape));
  REAXIS_RETURN_IF_ERROR(ApplySizes(sizes, left, right));
  for (int group = 0; group < left.groups; ++group) {
    REAXIS_RETURN_IF_ERROR(InferExtent(left, group, tensor.shape));
  }
  return MakeRecipe(left, right, ElementSize(tensor.dtype));
}

}  // namespace

absl::StatusOr<BoundPattern> BindPattern(PatternKind kind, std::string_view pattern,
                                         std::span<const AxisSize> sizes,
                                         const TensorSpec& tensor) {
  absl::StatusOr<BoundPattern> bound = Bind(kind, pattern, sizes, tensor);
  if (!bound.ok()) return WithContext(Cat("pattern ", Quoted(pattern)), bound.status());
  return bound;
}

}  // namespace reaxis
