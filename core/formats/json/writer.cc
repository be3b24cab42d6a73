#include <cmath>

#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/json/json.h"
#include "core/formats/text/element_io.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

// An empty tensor may have any number of empty lists, and they cost the engine nothing.
constexpr Index kMostEmptyLists = 1 << 22;

void AppendJsonFloat(double value, std::string& text) {
  if (std::isfinite(value)) {
    AppendFloat(value, text);
  } else {
    text += QuoteJson(NonFiniteWord(value));
  }
}

class JsonSink final : public TextSink {
 public:
  // Writes each output as an object, after its prefix.
  JsonSink(Output& output, std::vector<std::string> prefixes)
      : TextSink(output), prefixes_(std::move(prefixes)) {}

  // Writes each row of one output on a line of its own.
  explicit JsonSink(Output& output) : TextSink(output), lines_(true) {}

 private:
  absl::Status StartOutput(int output, const TensorSpec& spec, std::string& text) override {
    if (!lines_) {
      text += Cat(prefixes_[output], R"({"dtype":")", spec.dtype, R"(","shape":)", spec.shape,
                  R"(,"data":)");
    }
    dtype_ = spec.dtype;
    const auto first_zero = std::ranges::find(spec.shape, 0);
    shape_.assign(spec.shape.begin(), first_zero);
    if (lines_ && spec.shape.empty()) shape_ = {1};
    if (lines_ && shape_.empty()) return absl::OkStatus();  // There are no rows.
    position_.assign(shape_.size(), 0);
    text.append(shape_.size() - (lines_ ? 1 : 0), '[');
    if (first_zero == spec.shape.end()) return absl::OkStatus();
    if (ElementCount(shape_) > kMostEmptyLists) {
      return Invalid(spec, " would be ", ElementCount(shape_), " empty lists; write it as npy");
    }
    for (Index i = ElementCount(shape_); i > 0; --i) {
      text += "[]";
      Advance(text);
    }
    return absl::OkStatus();
  }

  void AddElement(const std::byte* element, std::string& text) override {
    if (dtype_ == DType::kBool) {
      text += *element == std::byte{0} ? "false" : "true";
    } else if (IsFloat(dtype_)) {
      AppendJsonFloat(LoadFloat(dtype_, element), text);
    } else if (IsComplex(dtype_)) {
      const DType part = PartType(dtype_);
      text += '[';
      AppendJsonFloat(LoadFloat(part, element), text);
      text += ',';
      AppendJsonFloat(LoadFloat(part, element + ElementSize(part)), text);
      text += ']';
    } else {
      AppendElement(dtype_, element, text);
    }
    Advance(text);
  }

  void EndOutput(std::string& text) override { text += lines_ ? "" : "}"; }

  // Closes the lists that end here, and opens the next ones.
  void Advance(std::string& text) {
    std::size_t closed = 0;
    for (std::size_t axis = shape_.size(); axis-- > 0; ++closed) {
      if (++position_[axis] < shape_[axis]) {
        text += lines_ && axis == 0 ? '\n' : ',';
        text.append(closed, '[');
        return;
      }
      position_[axis] = 0;
      text += lines_ && axis == 0 ? '\n' : ']';
    }
  }

  std::vector<std::string> prefixes_;
  bool lines_ = false;
  DType dtype_ = DType::kFloat64;
  Shape shape_;
  Indices position_;
};

}  // namespace

absl::Status WriteJson(const Contents& contents, Output& output) {
  const bool keyed = contents.jobs.size() != 1 || contents.jobs[0].outputs.size() != 1;
  bool first = true;
  for (const Job& job : contents.jobs) {
    std::vector<std::string> prefixes;
    prefixes.reserve(job.outputs.size());
    for (const OutputSpec& result : job.outputs) {
      prefixes.push_back(
          keyed ? Cat(std::exchange(first, false) ? "{" : ",", QuoteJson(result.name), ":") : "");
    }
    JsonSink sink(output, std::move(prefixes));
    REAXIS_RETURN_IF_ERROR(job.run(sink));
    REAXIS_RETURN_IF_ERROR(sink.Finish());
  }
  return output.Append(!keyed ? "\n" : first ? "{}\n" : "}\n");
}

absl::Status WriteJsonLines(const Contents& contents, Output& output) {
  JsonSink sink(output);
  REAXIS_RETURN_IF_ERROR(contents.jobs[0].run(sink));
  return sink.Finish();
}

}  // namespace reaxis
