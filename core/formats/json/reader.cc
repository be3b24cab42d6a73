#include <algorithm>
#include <array>
#include <bit>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/json/fields.h"
#include "core/formats/json/json.h"
#include "core/formats/json/nest.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

// Whether the object is one tensor, whose numbers are in its field "data".
bool IsTensorObject(const JsonField& object) {
  if (object.Value("data") == nullptr) return false;
  return object.DTypeField() != nullptr || object.ShapeField() != nullptr ||
         (object.parent != nullptr && !object.is_item && object.children.size() == 1);
}

// The keys that lead to the field, joined by points. A listed tensor goes by its own name.
std::string NameOf(const JsonField& field) {
  const bool listed = field.is_item && field.parent->lists_tensors;
  const JsonField* name = field.Name();
  if (name != nullptr && !name->varies &&
      (listed || (field.parent == nullptr && IsTensorObject(field)))) {
    return name->text;
  }
  if (field.parent == nullptr) return "";
  std::string path = NameOf(*field.parent);
  return field.is_item ? path : Cat(path, path.empty() ? "" : ".", field.key);
}

// The axes along which a field's values lie: one for the lines, and one for each array of records.
absl::StatusOr<Shape> OuterShape(const JsonField& field, bool lines) {
  Shape shape;
  Index records = 1;
  for (const JsonField* each = &field; each != nullptr; each = each->parent) {
    const JsonField* parent = each->parent;
    if (parent == nullptr) {
      // An array of records is the rows already, whatever the file is called.
      if ((lines && each->items.empty()) || each->count > 1) shape.push_back(each->count);
      records = SaturatingMultiply(records, each->count);
    } else if (each->is_item && parent->varies) {
      return Invalid("ragged arrays: the length of ", Quoted(parent->key), " varies");
    } else if (each->is_item && !parent->lists_tensors) {
      shape.push_back(parent->length);
      records = SaturatingMultiply(records, parent->length);
    } else if (!each->is_item && each->count < parent->count) {
      return Invalid("record ", each->first_gap > 0 ? each->first_gap : each->count + 1, " of ",
                     parent->count, " lacks ", Quoted(each->key));
    }
  }
  if (field.values != records) {
    return Invalid("only ", field.values, " of ", records, " records have numbers there");
  }
  std::ranges::reverse(shape);
  return shape;
}

absl::StatusOr<Shape> ParseShape(const JsonField& field) {
  Shape shape;
  for (const absl::string_view item : absl::StrSplit(field.text, ',', absl::SkipEmpty())) {
    std::array<std::byte, sizeof(Index)> extent;
    if (shape.size() == kMaxRank ||
        ParseElement(FromAbsl(item), DType::kInt64, extent.data()) != Parsed::kOk) {
      return Invalid("\"shape\" must be an array of at most ", kMaxRank, " integers");
    }
    shape.push_back(std::bit_cast<Index>(extent));
  }
  return shape;
}

// Reads a text that has objects in two passes. The first finds the tensors and their sizes, since
// a dtype may follow its data and the rows of different tensors alternate.
class FieldsReader {
 public:
  FieldsReader(const ReadOptions& options, bool lines, SpoolSpace& space, HeaderBudget& budget)
      : options_(options), lines_(lines), fields_(budget), spool_(std::make_shared<Spool>(space)) {}

  absl::StatusOr<TensorFile> Read(Store& store) {
    TextStream survey(store, HalfOfProgress(0));
    REAXIS_RETURN_IF_ERROR(fields_.Survey(survey));
    for (JsonField& field : fields_.all()) Consider(field);
    REAXIS_RETURN_IF_ERROR(spool_->GrowTo(spool_bytes_));
    TextStream text(store, HalfOfProgress(0.5));
    REAXIS_RETURN_IF_ERROR(fields_.Visit(
        text, [&](JsonField& field, const JsonEvent& event) { return Handle(field, event); }));
    return Finish();
  }

 private:
  // A field that should be a tensor. An error in it does not keep the others from being read.
  struct Candidate {
    const JsonField* owner;  // The field itself, or the object whose "data" it is.
    absl::Status status;
    std::optional<NestReader> nest;
    Shape outer;
    std::optional<Shape> declared;
  };

  ProgressFunction HalfOfProgress(double start) const {
    if (!options_.progress) return {};
    return [this, start](double fraction) { options_.progress(start + fraction / 2); };
  }

  void Consider(JsonField& field) {
    const JsonField* object = field.parent;
    if (object == nullptr || field.is_item || field.values == 0) return;
    if (IsTensorObject(*object)) {
      const std::array describing = {object->Name(), object->DTypeField(), object->ShapeField()};
      if (field.key == "data") {
        Add(*object, field);
      } else if (std::ranges::count(describing, &field) == 0) {
        Skip(field);
      }
    } else if (&field == object->ShapeField() && object->DTypeField() != nullptr) {
      candidates_.push_back({object, Invalid("this tensor lacks its \"data\"")});
    } else if (field.has_number || (!field.has_text && field.values == field.count)) {
      Add(field, field);
    } else if (field.has_text) {
      Skip(field);
    }
  }

  void Skip(const JsonField& field) {
    constexpr std::size_t kLongestList = 200;
    std::string& list = file_.other_fields;
    if (list.ends_with("...")) return;
    list +=
        Cat(list.empty() ? "" : ", ", list.size() < kLongestList ? Quoted(NameOf(field)) : "...");
  }

  void Add(const JsonField& owner, JsonField& data) {
    data.tensor = std::ssize(candidates_);
    Candidate& candidate = candidates_.emplace_back(Candidate{&owner});
    candidate.status = Prepare(data, candidate);
  }

  absl::Status Prepare(const JsonField& data, Candidate& candidate) {
    REAXIS_ASSIGN_OR_RETURN(candidate.outer, OuterShape(data, lines_));
    const JsonField& owner = *candidate.owner;
    const bool listed = owner.is_item && owner.parent->lists_tensors;
    for (const JsonField* each :
         {owner.DTypeField(), owner.ShapeField(), listed ? owner.Name() : nullptr}) {
      if (each != nullptr && (each->varies || each->values != data.values)) {
        return Invalid("its \"", each->key, "\" is not the same in every record");
      }
    }
    std::optional<DType> dtype = options_.dtype;
    if (const JsonField* declared = owner.DTypeField()) {
      REAXIS_ASSIGN_OR_RETURN(dtype, ParseDType(declared->text));
    }
    if (const JsonField* declared = owner.ShapeField()) {
      REAXIS_ASSIGN_OR_RETURN(candidate.declared, ParseShape(*declared));
    }
    candidate.nest.emplace(dtype, spool_, spool_bytes_);
    spool_bytes_ += data.leaves * ElementSize(PartType(dtype.value_or(DType::kFloat64)));
    return absl::OkStatus();
  }

  absl::Status Handle(const JsonField& field, const JsonEvent& event) {
    if (field.tensor < 0 || !candidates_[field.tensor].status.ok()) return absl::OkStatus();
    Candidate& candidate = candidates_[field.tensor];
    if (absl::Status status = candidate.nest->Handle(event); !status.ok()) {
      if (!absl::IsInvalidArgument(status)) return status;
      candidate.status = WithContext(event.Place(), status);
    }
    // Each tensor gathers numbers before it writes them, and there may be many tensors.
    constexpr Index kEventsBetweenFlushes = 1 << 17;
    if (unflushed_.empty() || unflushed_.back() != &*candidate.nest) {
      unflushed_.push_back(&*candidate.nest);
    }
    if (++events_ % kEventsBetweenFlushes != 0) return absl::OkStatus();
    for (NestReader* nest : std::exchange(unflushed_, {})) REAXIS_RETURN_IF_ERROR(nest->Flush());
    return absl::OkStatus();
  }

  absl::StatusOr<TensorFile> Finish() {
    file_.members.reserve(candidates_.size());
    for (auto& [owner, status, nest, outer, declared] : candidates_) {
      absl::StatusOr<Input> tensor = status.ok() ? nest->Finish(outer, declared) : status;
      std::string name = NameOf(*owner);
      if (!tensor.ok() && (candidates_.size() == 1 || !absl::IsInvalidArgument(tensor.status()))) {
        return name.empty() ? tensor.status() : WithContext(Printable(name), tensor.status());
      }
      if (tensor.ok() && file_.note.empty() && !nest->Note().empty()) {
        file_.note = Cat(nest->Note(), candidates_.size() > 1 ? Cat(" in ", Quoted(name)) : "");
      }
      file_.members.push_back({std::move(name), std::move(tensor)});
    }
    if (candidates_.empty() && !file_.other_fields.empty()) {
      return Invalid("none of its fields holds numbers; they are ", file_.other_fields);
    }
    REAXIS_RETURN_IF_ERROR(CheckNamesDiffer(file_.members));
    return std::move(file_);
  }

  const ReadOptions& options_;
  bool lines_;
  JsonFields fields_;
  std::shared_ptr<Spool> spool_;  // Holds the numbers of all the tensors, one after the other.
  Index spool_bytes_ = 0;
  std::deque<Candidate> candidates_;
  std::vector<NestReader*> unflushed_;
  Index events_ = 0;
  TensorFile file_;
};

absl::StatusOr<TensorFile> ReadArrays(Store& store, const ReadOptions& options, bool lines,
                                      SpoolSpace& space) {
  NestReader nest(options.dtype, std::make_shared<Spool>(space), 0);
  TextStream text(store, options.progress);
  if (!lines || store.size() > 0) {
    REAXIS_RETURN_IF_ERROR(ParseJsonLines(text, [&](auto& event) { return nest.Handle(event); }));
  }
  const Shape outer = lines || nest.nests() > 1 ? Shape{nest.nests()} : Shape();
  REAXIS_ASSIGN_OR_RETURN(Input tensor, nest.Finish(outer, std::nullopt));
  return LoneTensor(std::move(tensor), nest.Note());
}

absl::StatusOr<TensorFile> ReadDocuments(FileOrPipe& input, const ReadOptions& options, bool lines,
                                         HeaderBudget& budget) {
  const std::string head = DecodeHead(input.head());
  const std::size_t start = head.find_first_not_of("[ \t\r\n");
  const bool has_objects = start != head.npos && head[start] == '{' &&
                           std::count(head.begin(), head.begin() + start, '[') <= 1;
  REAXIS_ASSIGN_OR_RETURN(const auto store, input.Whole());
  auto file = has_objects ? FieldsReader(options, lines, input.space(), budget).Read(*store)
                          : ReadArrays(*store, options, lines, input.space());
  // A file that changed explains any other error.
  REAXIS_RETURN_IF_ERROR(store->Finish());
  return file;
}

}  // namespace

bool IsJson(std::string_view head) {
  if (!IsText(head)) return false;
  const std::string text = DecodeHead(head);
  std::string_view rest = FromAbsl(absl::StripLeadingAsciiWhitespace(text));
  if (!rest.starts_with('[') && !rest.starts_with('{')) return false;
  // A table's first line may be "[Data]" or "[mV],[s]".
  rest.remove_prefix(std::min(rest.find_first_not_of("[{ \t\r\n"), rest.size()));
  constexpr std::array kWords = {"NaN", "Infinity", "true", "false", "null", "nan,", "inf,"};
  return rest.empty() || rest.find_first_of("0123456789-\"']}") == 0 ||
         std::ranges::any_of(kWords, [&](const char* word) { return rest.starts_with(word); });
}

absl::StatusOr<TensorFile> ReadJson(FileOrPipe& input, const ReadOptions& options,
                                    HeaderBudget& budget) {
  return ReadDocuments(input, options, /*lines=*/false, budget);
}

absl::StatusOr<TensorFile> ReadJsonLines(FileOrPipe& input, const ReadOptions& options,
                                         HeaderBudget& budget) {
  return ReadDocuments(input, options, /*lines=*/true, budget);
}

}  // namespace reaxis
