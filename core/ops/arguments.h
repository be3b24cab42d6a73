// Binds the arguments of one step's text to its parameters, as Python binds those of a call.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "core/ops/scanner.h"
#include "core/ops/step.h"

namespace reaxis {

// What was written for one parameter. Each conversion notes a mistake when the value is of
// another kind. A parameter that was left out or given as None converts to its default.
class Argument {
 public:
  Argument(std::string_view name, std::optional<Value> value, FirstMistake& mistake)
      : name_(name), value_(value), mistake_(&mistake) {}

  bool given() const { return value_ && !value_->IsNone(); }
  bool Is(Value::Kind kind) const { return value_ && value_->kind == kind; }

  Index Integer(Index otherwise = 0) const;
  double Real() const;
  bool Flag() const;
  std::string String() const;
  std::string Word() const;  // A name, with or without quotes.
  TensorName Tensor() const;
  SliceStep::Item SliceItem() const;

  // Visits a list's items. Any other value stands for the list of itself.
  void ForEach(absl::FunctionRef<void(const Argument&)> visit) const;
  Indices Integers() const;
  std::optional<Indices> OptionalIntegers() const;
  std::vector<double> Reals() const;

  // Notes a mistake at this argument, which must be there.
  template <typename... Parts>
  void Refuse(const Parts&... parts) const {
    mistake_->Note(value_->text, parts...);
  }

 private:
  void Expected(std::string_view what) const;

  std::string_view name_;
  std::optional<Value> value_;
  FirstMistake* mistake_;
};

// Ask for the parameters in their order, then call Finish. As in NumPy, "axes" may be written
// "axis".
class Arguments {
 public:
  // Reads "(...)".
  Arguments(Scanner& scanner, FirstMistake& mistake);

  // The next positional argument, or else the one with this keyword.
  Argument Required(std::string_view name);
  Argument Optional(std::string_view name);

  Argument Keyword(std::string_view name);

  // The one with a keyword that is no parameter, to explain what was meant.
  Argument Peek(std::string_view name);

  // Visits the positional arguments from here on for as long as they are of these kinds, and the
  // one with this keyword in place of them.
  void Variadic(std::string_view name, std::initializer_list<Value::Kind> kinds,
                absl::FunctionRef<void(const Argument&)> visit);

  // The kind of the next positional argument, if there is one.
  std::optional<Value::Kind> NextKind() const;

  // Of that argument, which must be there.
  std::string_view NextText() const { return written_[next_].value.text; }
  void Refuse(std::string_view reason) { mistake_.Note(NextText(), reason); }

  // Takes each keyword that is left and has a number. One in quotes is never a parameter, so an
  // axis may share a parameter's name.
  std::vector<AxisSize> AxisSizes();

  // Notes an argument that nobody asked for, or else a required one that is missing.
  void Finish();

 private:
  struct Written {
    std::string_view keyword;  // Empty for a positional argument.
    Value value;
    bool taken = false;
  };

  Argument Bind(std::string_view name, std::optional<Value> value);

  FirstMistake& mistake_;
  absl::InlinedVector<Written, 8> written_;
  std::size_t next_ = 0;
  absl::InlinedVector<std::string_view, 10> parameters_;
  std::string_view missing_;
  std::string_view closer_;
};

}  // namespace reaxis
