#include "core/ops/arguments.h"

#include <algorithm>
#include <charconv>
#include <system_error>

#include "absl/strings/numbers.h"
#include "core/ops/step_error.h"

namespace reaxis {
namespace {

using enum Value::Kind;

// Enough to join every input.
constexpr std::size_t kMaxArguments = 2 * kMaxInputs;

// A number less what Python allows in it and the converters do not: "+", and "_" between digits.
std::string_view BareNumber(std::string_view text, std::string& storage) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  if (text.find('_') == std::string_view::npos) return text;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool inner = i > 0 && i + 1 < text.size() && IsDigit(text[i - 1]) && IsDigit(text[i + 1]);
    if (text[i] != '_' || !inner) storage += text[i];
  }
  return storage;
}

bool ParseReal(std::string_view text, double& real) {
  std::string storage;
  return absl::SimpleAtod(ToAbsl(BareNumber(text, storage)), &real);
}

}  // namespace

void Argument::Expected(std::string_view what) const {
  Refuse("expected ", what, " for ", Printable(name_), " but found ", Printable(value_->text));
}

Index Argument::Integer(Index otherwise) const {
  if (!given()) return otherwise;
  std::string storage;
  const std::string_view digits = BareNumber(value_->text, storage);
  Index integer = 0;
  const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), integer);
  if (rest != digits.end() || !Is(kNumber)) {
    Expected("an integer");
  } else if (error != std::errc()) {
    Expected("an integer that fits in 64 bits");
  }
  return integer;
}

double Argument::Real() const {
  if (!given()) return 0;
  const std::string_view text = value_->text;
  const std::size_t slash = text.find('/');
  double dividend = 0;
  double divisor = 1;
  if (!ParseReal(text.substr(0, slash), dividend) ||
      (slash != std::string_view::npos && !ParseReal(text.substr(slash + 1), divisor))) {
    Expected("a number");
  } else if (divisor == 0) {
    Refuse(Printable(text), " divides by zero");
  }
  return mistake_->found() ? 0 : dividend / divisor;
}

bool Argument::Flag() const {
  if (!given()) return false;
  const std::string_view text = value_->text;
  if (text == "true" || text == "True" || text == "1") return true;
  if (text != "false" && text != "False" && text != "0") Expected("true or false");
  return false;
}

std::string Argument::String() const {
  if (!given()) return "";
  std::string text = Is(kString) ? Unquote(value_->text) : "";
  if (text.empty()) Expected("some text in quotes");
  return text;
}

std::string Argument::Word() const {
  if (!given() || Is(kString)) return String();
  if (!Is(kName)) Expected("a name");
  return std::string(value_->text);
}

TensorName Argument::Tensor() const {
  if (!given()) return "";
  TensorName name;
  if (Is(kTensor)) {
    const std::string_view text = value_->text.substr(1);
    name = IsNameCharacter(text[0]) ? TensorName(text) : Unquote(text);
  }
  if (name.empty()) Expected("a tensor, written as @name,");
  return name;
}

SliceStep::Item Argument::SliceItem() const {
  const std::string_view text = value_->text;
  if (Is(kNumber)) return Integer();
  if (Is(kEllipsis) || text == "Ellipsis") return SliceStep::Ellipsis{};
  if (!given() || text == "newaxis" || text == "np.newaxis") return SliceStep::NewAxis{};
  SliceStep::Range range;
  if (!Is(kRange)) {
    Expected("an integer, start:stop:step, ... or None");
    return range;
  }
  Scanner parts(text, *mistake_);
  for (std::optional<Index>* bound : {&range.start, &range.stop, &range.step}) {
    if (!parts.AtEnd() && !parts.Sees(':')) {
      const Argument part(name_, parts.ReadAtom(), *mistake_);
      if (part.given()) *bound = part.Integer();
    }
    parts.Accept(':');
  }
  return range;
}

void Argument::ForEach(absl::FunctionRef<void(const Argument&)> visit) const {
  if (!given()) return;
  if (!Is(kList)) return visit(*this);
  Scanner items(value_->text.substr(1, value_->text.size() - 2), *mistake_);
  while (!mistake_->found() && !items.AtEnd()) {
    const Argument item(name_, items.ReadAtom(), *mistake_);
    if (!item.given()) return item.Refuse("the list for ", name_, " cannot hold None");
    visit(item);
    items.Accept(',');
  }
}

Indices Argument::Integers() const {
  Indices integers;
  ForEach([&](const Argument& item) { integers.push_back(item.Integer()); });
  return integers;
}

std::optional<Indices> Argument::OptionalIntegers() const {
  return given() ? std::optional(Integers()) : std::nullopt;
}

std::vector<double> Argument::Reals() const {
  std::vector<double> reals;
  ForEach([&](const Argument& item) { reals.push_back(item.Real()); });
  if (given() && reals.empty()) Expected("at least one number");
  return reals;
}

Arguments::Arguments(Scanner& scanner, FirstMistake& mistake) : mistake_(mistake) {
  if (!scanner.Accept('(')) scanner.Expected("'('");
  while (!mistake.found() && !scanner.Sees(')')) {
    Written argument{.value = scanner.ReadAtomOrRange()};
    const Value first = argument.value;
    if ((first.kind == kName || first.kind == kString) && scanner.Accept('=')) {
      argument = {.keyword = first.text, .value = scanner.ReadAtomOrRange()};
    } else if (!written_.empty() && !written_.back().keyword.empty()) {
      mistake.Note(first.text, "the positional argument ", Printable(first.text),
                   " follows a keyword argument; a list is written in brackets, as [0,1]");
    }
    if (written_.size() == kMaxArguments) {
      mistake.Note(first.text, "a step may have at most ", kMaxArguments, " arguments");
    }
    written_.push_back(argument);
    if (scanner.Accept(',') || scanner.Sees(')')) continue;
    const std::string_view rest = scanner.Rest();
    if (rest.find("->") < rest.find_first_of("|'\"")) {
      mistake.Note(first.text, "a pattern goes in quotes, as 'h w -> w h'");
    }
    scanner.Expected("',' or ')'");
  }
  closer_ = scanner.Rest();
  scanner.Accept(')');
}

Argument Arguments::Bind(std::string_view name, std::optional<Value> value) {
  parameters_.push_back(name);
  for (Written& argument : written_) {
    if (argument.keyword != name && (argument.keyword != "axis" || name != "axes")) continue;
    if (value) mistake_.Note(argument.keyword, name, " is given twice");
    value = argument.value;
    argument.taken = true;
  }
  return {name, value, mistake_};
}

std::optional<Value::Kind> Arguments::NextKind() const {
  if (next_ == written_.size() || !written_[next_].keyword.empty()) return std::nullopt;
  return written_[next_].value.kind;
}

Argument Arguments::Optional(std::string_view name) {
  if (!NextKind()) return Keyword(name);
  written_[next_].taken = true;
  return Bind(name, written_[next_++].value);
}

Argument Arguments::Required(std::string_view name) {
  const Argument argument = Optional(name);
  if (!argument.given() && missing_.empty()) missing_ = name;
  return argument;
}

Argument Arguments::Keyword(std::string_view name) { return Bind(name, std::nullopt); }

Argument Arguments::Peek(std::string_view name) {
  const Argument argument = Keyword(name);
  parameters_.pop_back();
  return argument;
}

void Arguments::Variadic(std::string_view name, std::initializer_list<Value::Kind> kinds,
                         absl::FunctionRef<void(const Argument&)> visit) {
  std::optional<Value> last;
  while (NextKind() && std::ranges::count(kinds, *NextKind()) > 0) {
    written_[next_].taken = true;
    last = written_[next_++].value;
    visit({name, last, mistake_});
  }
  const Argument by_keyword = Bind(name, last);
  if (!last && by_keyword.given()) visit(by_keyword);
}

std::vector<AxisSize> Arguments::AxisSizes() {
  std::vector<AxisSize> sizes;
  for (Written& argument : written_) {
    const std::string_view keyword = argument.keyword;
    if (argument.taken || keyword.empty() || argument.value.kind != kNumber) continue;
    argument.taken = true;
    sizes.push_back({IsNameCharacter(keyword[0]) ? std::string(keyword) : Unquote(keyword),
                     Argument(keyword, argument.value, mistake_).Integer()});
  }
  return sizes;
}

void Arguments::Finish() {
  for (const Written& argument : written_) {
    if (argument.taken) continue;
    if (!argument.keyword.empty()) {
      return mistake_.Note(argument.keyword,
                           UnknownName("argument", argument.keyword, parameters_));
    }

    return mistake_.Note(argument.value.text, "unexpected argument ",
                         Printable(argument.value.text), "; the step takes ",
                         Joined(parameters_, ", "));
  }
  if (!missing_.empty()) mistake_.Note(closer_, "the argument ", missing_, " is missing");
}

}  // namespace reaxis
