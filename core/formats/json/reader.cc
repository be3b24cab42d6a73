#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/json/json.h"
#include "core/formats/text/element_io.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

constexpr Index kLongestToken = 1 << 20;
constexpr std::size_t kMaxTensors = 65536;

// Collects the numbers of one nest of arrays, and finds its shape.
class NestReader {
 public:
  NestReader(std::optional<DType> dtype, SpoolSpace& space)
      : complex_(dtype && IsComplex(*dtype)),
        elements_(complex_ ? PartType(*dtype) : dtype, space) {}

  bool done() const { return counts_.empty(); }

  absl::Status Handle(const JsonEvent& event) {
    if (event.kind == JsonEvent::kObject) {
      return Invalid("an object is among the numbers; a tensor is arrays within arrays");
    }
    if (event.kind == JsonEvent::kEnd) return Close();
    const std::size_t depth = counts_.size();
    if (depth > 0) ++counts_.back();
    if (event.kind == JsonEvent::kArray) {
      if (rank_ && depth >= *rank_) {
        return Invalid("ragged arrays: expected a number, not an array");
      }
      if (depth == kMaxRank + (complex_ ? 1 : 0)) {
        return Invalid("arrays are nested too deep: the highest rank is ", kMaxRank);
      }
      if (depth == shape_.size()) shape_.push_back(-1);
      counts_.push_back(0);
      return absl::OkStatus();
    }
    if (depth != shape_.size()) return Invalid("ragged arrays: expected an array, not a number");
    rank_ = depth;
    return AddNumber(event);
  }

  absl::Status Flush() { return elements_.Flush(); }

  absl::StatusOr<Input> Finish(DType dtype, const std::optional<Shape>& declared) {
    TensorSpec spec = {dtype, shape_};
    if (complex_ && rank_) {
      if (shape_.empty() || shape_.back() != 2) {
        return Invalid("each element of ", dtype, " must be a pair, [real, imaginary]");
      }
      spec.shape.pop_back();
    }
    if (declared && *declared != spec.shape) {
      REAXIS_RETURN_IF_ERROR(ByteSize({dtype, *declared}).status());
      // Flat data may have any shape, and nothing shows what lies within an empty array.
      const Index count = ElementCount(spec.shape);
      const bool starts_so = std::ranges::mismatch(spec.shape, *declared).in1 == spec.shape.end();
      if (count != ElementCount(*declared) ||
          !(spec.shape.size() == 1 || (count == 0 && starts_so))) {
        return Invalid("its shape is ", *declared, ", but its data has the shape ", spec.shape);
      }
      spec.shape = *declared;
    }
    REAXIS_RETURN_IF_ERROR(ByteSize(spec).status());
    return Input{.spec = std::move(spec), .store = elements_.store()};
  }

  std::string Note() const {
    return nulls_ > 0 ? Cat("read ", nulls_, " null as NaN") : elements_.Note();
  }

 private:
  absl::Status Close() {
    const Index count = counts_.back();
    counts_.pop_back();
    Index& extent = shape_[counts_.size()];
    if (extent >= 0 && extent != count) {
      return Invalid("ragged arrays: this one has length ", count, ", and the first had ", extent);
    }
    extent = count;
    return absl::OkStatus();
  }

  absl::Status AddNumber(const JsonEvent& event) {
    std::string_view text = event.text;
    if (event.kind == JsonEvent::kWord) {
      if (text == "null") ++nulls_;
      text = text == "null" ? "nan" : text == "true" ? "1" : text == "false" ? "0" : text;
    }
    std::array<std::byte, kLargestElement> element;
    const Parsed parsed = elements_.Parse(text, element.data());
    if (parsed == Parsed::kNotANumber) return Invalid(Quoted(text), " is not a number");
    if (parsed == Parsed::kDoesNotFit) return elements_.Misfit(event.text);
    return elements_.Append(element.data());
  }

  bool complex_;
  ElementCollector elements_;
  Shape shape_;                      // -1 until an array of that depth has ended.
  Indices counts_;                   // Of the open arrays.
  std::optional<std::size_t> rank_;  // Known from the first number on.
  Index nulls_ = 0;
};

// What an object says about a tensor. It may come after the data, and tells whether the outermost
// object is a tensor at all.
struct Declaration {
  std::optional<DType> dtype;
  std::optional<Shape> shape;
};

// By name; nothing stands for the outermost object.
using Declarations = std::map<std::optional<std::string>, Declaration>;

// One pass over the text. It reads each tensor by what is known of it at the time, so it must be
// made again if a declaration came late.
class DocumentReader {
 public:
  DocumentReader(std::optional<DType> dtype, Declarations& declarations, SpoolSpace& space)
      : dtype_(dtype), declarations_(declarations), space_(space) {}

  bool must_repeat() const { return must_repeat_; }

  absl::Status Handle(const JsonEvent& event) {
    if (nest_) return Continue(event);
    if (shape_) return ContinueShape(event);
    if (event.depth == 0) {
      if (event.kind == JsonEvent::kObject || event.kind == JsonEvent::kEnd) {
        return absl::OkStatus();
      }
      return StartNest(std::nullopt, event);
    }
    if (event.kind == JsonEvent::kEnd) {
      if (!keys_.contains({owner_, "data"})) return Invalid("this tensor lacks its \"data\"");
      owner_.reset();
      return absl::OkStatus();
    }
    const std::string key(event.key);
    if (!keys_.emplace(owner_, key).second) return Invalid("duplicate name ", Quoted(key));
    if (event.kind == JsonEvent::kObject && !owner_) {
      owner_ = key;
      return absl::OkStatus();
    }
    if (key == "dtype" || key == "shape") return Declare(event);
    if (key == "data" && (owner_ || declarations_.contains(owner_))) {
      return StartNest(owner_, event);
    }
    if (owner_ || event.kind == JsonEvent::kString) {
      return Invalid("unknown key ", Quoted(key), "; a tensor has dtype, shape and data");
    }
    return StartNest(key, event);
  }

  absl::StatusOr<TensorFile> Finish() {
    TensorFile file;
    if (declarations_.contains(std::nullopt) && (nests_.size() != 1 || nests_[0].name)) {
      return Invalid("a tensor has the keys dtype, shape and data, and no others");
    }
    for (auto& [name, reader] : nests_) {
      const Declaration declared = DeclarationOf(name);
      const DType dtype = declared.dtype.value_or(dtype_.value_or(DType::kFloat64));
      auto tensor = reader->Finish(dtype, declared.shape);
      if (!tensor.ok()) {
        return name ? WithContext(Printable(*name), tensor.status()) : tensor.status();
      }
      file.members.push_back({name.value_or(""), std::move(tensor)});
      if (file.note.empty()) file.note = reader->Note();
    }
    return file;
  }

 private:
  struct Nest {
    std::optional<std::string> name;
    std::unique_ptr<NestReader> reader;
  };

  Declaration DeclarationOf(const std::optional<std::string>& name) const {
    const auto found = declarations_.find(name);
    return found == declarations_.end() ? Declaration() : found->second;
  }

  absl::Status StartNest(const std::optional<std::string>& name, const JsonEvent& event) {
    if (nests_.size() == kMaxTensors) return Invalid("it has more than ", kMaxTensors, " tensors");
    const std::optional<DType> declared = DeclarationOf(name).dtype;
    nests_.push_back({name, std::make_unique<NestReader>(declared ? declared : dtype_, space_)});
    nest_ = nests_.back().reader.get();
    return Continue(event);
  }

  absl::Status Continue(const JsonEvent& event) {
    REAXIS_RETURN_IF_ERROR(nest_->Handle(event));
    if (nest_->done()) REAXIS_RETURN_IF_ERROR(std::exchange(nest_, nullptr)->Flush());
    return absl::OkStatus();
  }

  absl::Status Declare(const JsonEvent& event) {
    const Declaration before = DeclarationOf(owner_);
    const bool news = event.key == "dtype" ? !before.dtype : !declarations_.contains(owner_);
    if (news && keys_.contains({owner_, "data"})) must_repeat_ = true;
    Declaration& declaration = declarations_[owner_];
    if (event.key == "dtype") {
      if (event.kind != JsonEvent::kString) return Invalid("\"dtype\" must be a string");
      REAXIS_ASSIGN_OR_RETURN(declaration.dtype, ParseDType(event.text));
    } else {
      if (event.kind != JsonEvent::kArray) return Invalid("\"shape\" must be an array");
      shape_ = &declaration.shape.emplace();
    }
    return absl::OkStatus();
  }

  absl::Status ContinueShape(const JsonEvent& event) {
    if (event.kind == JsonEvent::kEnd) {
      shape_ = nullptr;
      return absl::OkStatus();
    }
    std::array<std::byte, sizeof(Index)> extent;
    if (event.kind != JsonEvent::kNumber || shape_->size() == kMaxRank ||
        ParseElement(event.text, DType::kInt64, extent.data()) != Parsed::kOk) {
      return Invalid("\"shape\" must be an array of at most ", kMaxRank, " integers");
    }
    shape_->push_back(std::bit_cast<Index>(extent));
    return absl::OkStatus();
  }

  std::optional<DType> dtype_;
  Declarations& declarations_;
  SpoolSpace& space_;
  std::vector<Nest> nests_;
  std::set<std::pair<std::optional<std::string>, std::string>> keys_;  // Each with its owner.
  std::optional<std::string> owner_;  // The name of the inner object that is open.
  NestReader* nest_ = nullptr;        // Being read.
  Shape* shape_ = nullptr;            // Being read.
  bool must_repeat_ = false;
};

}  // namespace

bool IsJson(std::string_view head) {
  if (!IsText(head)) return false;
  const std::string text = DecodeHead(head);
  std::string_view rest = FromAbsl(absl::StripLeadingAsciiWhitespace(text));
  if (!rest.starts_with('[') && !rest.starts_with('{')) return false;
  // A table's first line may be "[Data]" or "[mV],[s]".
  rest.remove_prefix(std::min(rest.find_first_not_of("[{ \t\r\n"), rest.size()));
  constexpr std::array kWords = {"NaN", "Infinity", "true", "false", "null"};
  return rest.empty() || rest.find_first_of("0123456789-\"']}") == 0 ||
         std::ranges::any_of(kWords, [&](const char* word) { return rest.starts_with(word); });
}

absl::StatusOr<TensorFile> ReadJson(FileOrPipe& input, const ReadOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(const auto store, input.Whole());
  Declarations declarations;
  while (true) {
    DocumentReader reader(options.dtype, declarations, input.space());
    TextStream text(*store, options.progress);
    const absl::Status status =
        ParseJson(text, kLongestToken, [&](const auto& event) { return reader.Handle(event); });
    REAXIS_RETURN_IF_ERROR(store->Finish());
    REAXIS_RETURN_IF_ERROR(status);
    if (!reader.must_repeat()) return reader.Finish();
  }
}

}  // namespace reaxis
