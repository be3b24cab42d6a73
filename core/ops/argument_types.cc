// What a term means for a parameter of each type.
#include <algorithm>
#include <utility>
#include <vector>

#include "core/ops/arguments.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

using Kind = Term::Kind;

class ArgumentReader {
 public:
  ArgumentReader(const Parameter& parameter, ShapeOf shape_of)
      : parameter_(parameter), name_(parameter.name), shape_of_(shape_of) {}

  // Keeps the first mistake and reads on with harmless values.
  const absl::Status& mistake() const { return mistake_; }

  Argument Read(const Term& term) {
    using enum Parameter::Type;
    switch (parameter_.type) {
      case kFlag:
        return Flag(term);
      case kInteger:
        return Integer(term);
      case kIntegers:
        return Integers(term);
      case kIntegersOrTensor:
        return term.Is(Kind::kList) || IsArithmetic(term) ? Integers(term) : Tensor(term);
      case kPositions:
        return Positions(term);
      case kReal:
        return Real(term);
      case kRealOrReals:
        return term.Is(Kind::kList) ? Argument(Reals(term)) : Real(term);
      case kReals:
        return Reals(term);
      case kNumber:
        return Calculated(term, "a number");
      case kText:
        if (!term.Is(Kind::kString) || term.text.empty()) Expected("some text in quotes", term);
        return term.text;
      case kWord:
        return Word(term);
      case kWords:
        return Each<std::vector<std::string>>(term, &ArgumentReader::Word);
      case kDType:
        return DTypeOf(term);
      case kTensor:
        return Tensor(term);
      case kTensors:
        return Tensors(term);
      case kAxisSizes:
        return Each<std::vector<AxisSize>>(term, &ArgumentReader::Size);
      case kSliceItems:
        return SliceItems(term);
      case kPadWidths:
        return Widths(term);
      case kExpression:
        break;
    }
    return term;
  }

 private:
  void Expected(std::string_view what, const Term& term, std::string_view advice = "") {
    if (!mistake_.ok()) return;
    mistake_ = InvalidAt(term, "expected ", what, " for ", Printable(name_), " but found ",
                         Brief(term), advice);
  }

  // Any term but a list stands for the list of itself.
  static std::span<const Term> Items(const Term& term) {
    return term.Is(Kind::kList) ? std::span<const Term>(term.items) : std::span(&term, 1);
  }

  template <typename List>
  List Each(const Term& term, typename List::value_type (ArgumentReader::*read)(const Term&)) {
    List list;
    for (const Term& item : Items(term)) {
      if (!mistake_.ok()) break;
      if (item.IsNone()) mistake_ = InvalidAt(item, "the list for ", name_, " cannot hold None");
      list.push_back((this->*read)(item));
    }
    return list;
  }

  Number Calculated(const Term& term, std::string_view what) {
    if (!IsArithmetic(term)) Expected(what, term);
    if (!mistake_.ok()) return {};
    const absl::StatusOr<Number> number = Calculate(term, shape_of_);
    mistake_ = number.status();
    return number.value_or(Number{});
  }

  bool Flag(const Term& term) {
    const Number number = Calculated(term, "true or false");
    if (number.kind == Number::Kind::kReal || (number.integer != 0 && number.integer != 1)) {
      Expected("true or false", term);
    }
    return number.integer != 0;
  }

  Index Integer(const Term& term) {
    const Number number = Calculated(term, "an integer");
    const auto integer = static_cast<Index>(number.integer);
    if (number.kind != Number::Kind::kInteger) {
      const bool divides = term.Is(Kind::kOperator) && term.text == "/";
      Expected(divides ? "an integer, as // gives," : "an integer", term);
    }
    if (integer != number.integer) Expected("an integer that fits in 64 bits", term);
    return integer;
  }

  Indices Integers(const Term& term) {
    if (!term.Is(Kind::kShape)) return Each<Indices>(term, &ArgumentReader::Integer);
    const absl::StatusOr<Shape> shape = shape_of_(term.items[0]);
    mistake_.Update(shape.status());
    return shape.ok() ? *shape : Shape{0};
  }

  double Real(const Term& term) {
    // The integer -0 has no sign, but here it stands for a real number.
    if (term.Is(Kind::kOperator) && term.items.size() == 1 && term.text == "-") {
      return -Real(term.items[0]);
    }
    const Number number = Calculated(term, "a number");
    if (number.kind == Number::Kind::kBool) Expected("a number", term);
    return number.real;
  }

  std::vector<double> Reals(const Term& term) {
    if (Items(term).empty()) Expected("at least one number", term);
    return Each<std::vector<double>>(term, &ArgumentReader::Real);
  }

  // With or without quotes.
  std::string_view Name(const Term& term) {
    if (!term.Is(Kind::kName) && !term.Is(Kind::kString)) Expected("a name", term);
    return term.text;
  }

  std::string Word(const Term& term) {
    const std::string_view word = Name(term);
    for (const auto& [synonym, choice] : parameter_.synonyms) {
      if (word == synonym) return std::string(choice);
    }
    if (std::ranges::count(parameter_.choices, word) == 0) {
      mistake_.Update(InvalidAt(term, UnknownName(parameter_.noun, word, parameter_.choices)));
    }
    return std::string(word);
  }

  DType DTypeOf(const Term& term) {
    const absl::StatusOr<DType> dtype = ParseDType(Name(term));
    mistake_.Update(At(term.place, dtype.status()));
    return dtype.value_or(DType::kFloat32);
  }

  // Empty unless the term is x or @name. Here ".shape" is part of a name.
  static TensorName NameOf(const Term& term) {
    if (term.Is(Kind::kShape) && term.items[0].Is(Kind::kTensor)) {
      return term.items[0].text + ".shape";
    }
    return term.Is(Kind::kTensor) ? term.text : TensorName(term.IsName("x") ? kSelfName : "");
  }

  TensorName NamedTensor(const Term& term) {
    TensorName name = NameOf(term);
    if (name.empty()) Expected("a tensor, written as @name,", term);
    return name;
  }

  Argument Tensor(const Term& term) {
    const bool computed = term.Is(Kind::kOperator) || term.Is(Kind::kCall) ||
                          term.Is(Kind::kIndexing) || term.Is(Kind::kList);
    return computed && !IsArithmetic(term) ? Argument(term) : NamedTensor(term);
  }

  // A list of lists is an expression.
  Argument Positions(const Term& term) {
    if (IsArithmetic(term)) return Integer(term);
    const bool is_flat =
        term.Is(Kind::kList) && (term.items.empty() || !term.items[0].Is(Kind::kList));
    return is_flat ? Integers(term) : Tensor(term);
  }

  std::vector<TensorName> Tensors(const Term& term) {
    std::vector<TensorName> names;
    for (const Term& item : Items(term)) {
      if (item.IsNone()) continue;
      for (const Term& each : Items(item)) names.push_back(NamedTensor(each));
    }
    return names;
  }

  AxisSize Size(const Term& keyword) {
    name_ = keyword.text;
    return {keyword.text, Integer(keyword.items[0])};
  }

  SliceItem OneSliceItem(const Term& term) {
    if (term.Is(Kind::kEllipsis) || term.IsName("Ellipsis")) return SliceMark::kEllipsis;
    if (term.IsNone() || term.IsName("newaxis") || term.IsName("np.newaxis")) {
      return SliceMark::kNewAxis;
    }
    if (!term.Is(Kind::kRange)) {
      if (!IsArithmetic(term)) {
        const bool is_word = term.Is(Kind::kName) || term.Is(Kind::kString);
        Expected("an integer, start:stop:step, ... or None", term,
                 is_word ? "" : "; take picks by indices, and where or mask= by a condition");
      }
      return Integer(term);
    }
    const auto bound = [&](const Term& part) {
      return part.IsNone() ? std::nullopt : std::optional(Integer(part));
    };
    return SliceRange{bound(term.items[0]), bound(term.items[1]), bound(term.items[2])};
  }

  std::vector<SliceItem> SliceItems(const Term& term) {
    std::vector<SliceItem> items;
    for (const Term& item : Items(term)) items.push_back(OneSliceItem(item));
    return items;
  }

  PadWidth Width(const Term& term) {
    const Indices sides = Integers(term);
    if (sides.size() == 1 || sides.size() == 2) return {sides.front(), sides.back()};
    Expected("[before,after], or such a pair for each axis,", term);
    return {};
  }

  std::vector<PadWidth> Widths(const Term& term) {
    if (!term.Is(Kind::kList) || term.items.empty() || !term.items[0].Is(Kind::kList)) {
      return {Width(term)};
    }
    return Each<std::vector<PadWidth>>(term, &ArgumentReader::Width);
  }

  const Parameter& parameter_;
  std::string_view name_;  // What messages call the argument.
  ShapeOf shape_of_;
  absl::Status mistake_;
};

}  // namespace

absl::StatusOr<Argument> ReadArgument(const Parameter& parameter, const Term& term,
                                      ShapeOf shape_of) {
  ArgumentReader reader(parameter, shape_of);
  Argument argument = reader.Read(term);
  REAXIS_RETURN_IF_ERROR(reader.mistake());
  return argument;
}

}  // namespace reaxis
