#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

constexpr std::string_view kInHeader = "in its safetensors header";

std::optional<DType> DTypeOfCode(std::string_view code) {
  static const auto* const dtypes = [] {
    auto* by_code = new std::map<std::string, DType, std::less<>>;
    for (const DType dtype : AllDTypes()) by_code->emplace(SafetensorsCode(dtype), dtype);
    by_code->erase("");
    return by_code;
  }();
  const auto found = dtypes->find(code);
  return found == dtypes->end() ? std::nullopt : std::optional(found->second);
}

absl::Status Require(bool condition, std::string_view what) {
  return condition ? absl::OkStatus() : Invalid("expected ", what);
}

absl::Status Duplicate(std::string_view name) { return Invalid("duplicate name ", Quoted(name)); }

// Adds to the budget what HeaderParser would keep, and counts the tensors.
absl::StatusOr<std::size_t> CountHeader(Store& header, HeaderBudget& budget) {
  constexpr Index kMetadataEntryBytes = 256;
  constexpr Index kErrorBytes = 256;
  constexpr Index kInlineExtents = 8;
  std::size_t tensors = 0;
  std::size_t keys = 0;
  Index extents = 0;
  bool in_metadata = false;
  TextStream text(header);
  REAXIS_RETURN_IF_ERROR(ParseJson(text, [&](const JsonEvent& event) {
    if (event.kind == JsonEvent::kEnd) return absl::OkStatus();
    const Index bytes = std::ssize(event.key) + std::ssize(event.text);
    budget.Borrow(2 * bytes);
    if (event.depth == 1) {
      in_metadata = event.key == kSafetensorsMetadataKey;
      tensors += in_metadata ? 0 : 1;
      budget.AddTensors(1, bytes);
      budget.Borrow(kJsonCopiesOfName * bytes);
    } else if (event.depth == 2 && in_metadata) {
      budget.Add(kMetadataEntryBytes + bytes);
      if (++keys > kMaxMetadataKeys) {
        return Invalid("it passes the limit of ", kMaxMetadataKeys, " keys of metadata");
      }
    } else if (event.depth == 2) {
      extents = 0;
      if (event.key == "dtype" && !DTypeOfCode(event.text)) budget.Add(kErrorBytes + bytes);
    } else if (++extents > kInlineExtents) {
      // A longer shape is on the heap, in the member, its tensor and its results.
      budget.AddTensors(0, (extents == kInlineExtents + 1 ? extents : 1) * 4 * sizeof(Index));
    }
    return absl::OkStatus();
  }));
  return tensors;
}

// The bytes of one tensor within the data.
struct Span {
  Index start;
  Index end;
  std::size_t member;
};

// Adds a header's tensors to a file, as its last shard.
class HeaderParser {
 public:
  HeaderParser(std::shared_ptr<Store> data, TensorFile& file)
      : data_(std::move(data)), file_(file) {}

  absl::Status Handle(const JsonEvent& event) {
    if (event.kind == JsonEvent::kEnd) {
      return event.depth == 1 && !in_metadata_ ? EndTensor() : absl::OkStatus();
    }
    if (event.depth == 0) return Require(event.kind == JsonEvent::kObject, "an object");
    if (event.depth == 1) return Start(event);
    if (event.depth == 2) {
      list_ = nullptr;
      return in_metadata_ ? AddMetadata(event) : StartField(event);
    }
    if (list_ == nullptr) return absl::OkStatus();  // Within a field that we do not know.
    Index value = 0;
    if (event.kind != JsonEvent::kNumber || !absl::SimpleAtoi(ToAbsl(event.text), &value) ||
        value < 0) {
      return Invalid(Quoted(file_.members.back().name), " has ", Quoted(event.text),
                     " in its shape or data_offsets, not an integer from 0 to 2^63 - 1");
    }
    list_->push_back(value);
    constexpr std::size_t kLongestList = 1024;
    return Require(list_->size() <= kLongestList, "a shape of a lower rank");
  }

  // Fails unless every tensor was sound, and together they cover the data exactly, so that no
  // bytes are hidden or read twice.
  absl::Status Finish() {
    REAXIS_RETURN_IF_ERROR(CheckMetadataKeys());
    REAXIS_RETURN_IF_ERROR(first_fault_);
    std::ranges::sort(spans_, {},
                      [](const Span& span) { return std::pair(span.start, span.member); });
    const auto name = [&](std::size_t i) { return Quoted(file_.members[spans_[i].member].name); };
    Index end = 0;
    for (std::size_t i = 0; i < spans_.size(); end = spans_[i++].end) {
      if (spans_[i].start < end) {
        return Invalid("the offsets of tensors ", name(i - 1), " and ", name(i), " overlap");
      }
      if (spans_[i].start > end) {
        return Invalid("the offsets leave a gap of ", spans_[i].start - end,
                       " bytes before tensor ", name(i));
      }
    }
    if (end == data_->size()) return absl::OkStatus();
    return Invalid("it has ", data_->size() - end, " surplus bytes after its last tensor");
  }

 private:
  std::optional<Metadata>& metadata() { return file_.shards.back().metadata; }

  absl::Status Start(const JsonEvent& event) {
    in_metadata_ = event.key == kSafetensorsMetadataKey;
    if (in_metadata_) {
      if (std::exchange(saw_metadata_, true)) return Duplicate(event.key);
      if (event.kind == JsonEvent::kWord && event.text == "null") return absl::OkStatus();
      metadata().emplace();
    } else {
      file_.members.push_back({std::string(event.key)});
      dtype_.reset();
      shape_.reset();
      offsets_.reset();
    }
    return Require(event.kind == JsonEvent::kObject, "an object");
  }

  absl::Status AddMetadata(const JsonEvent& event) {
    metadata()->emplace_back(event.key, event.text);
    return Require(event.kind == JsonEvent::kString, "only strings in __metadata__");
  }

  absl::Status CheckMetadataKeys() {
    if (!metadata()) return absl::OkStatus();
    std::set<std::string_view> keys;
    for (const auto& [key, value] : *metadata()) {
      if (!keys.insert(key).second) return Duplicate(key);
    }
    return absl::OkStatus();
  }

  absl::Status StartField(const JsonEvent& event) {
    if (event.key == "dtype") {
      if (dtype_) return Duplicate(event.key);
      dtype_ = event.text;
      return Require(event.kind == JsonEvent::kString, "a string for dtype");
    }
    if (event.key != "shape" && event.key != "data_offsets") return absl::OkStatus();
    std::optional<Shape>& list = event.key == "shape" ? shape_ : offsets_;
    if (list) return Duplicate(event.key);
    list_ = &list.emplace();
    return Require(event.kind == JsonEvent::kArray, "a list for shape and data_offsets");
  }

  // A fault waits for Finish, because its place in the header's text would not help.
  absl::Status EndTensor() {
    if (first_fault_.ok()) first_fault_ = Describe(file_.members.back());
    return absl::OkStatus();
  }

  absl::Status Describe(Member& member) {
    const auto name = [&] { return Cat("tensor ", Quoted(member.name)); };
    if (!dtype_ || !shape_ || !offsets_) {
      return Invalid(name(), " lacks its ", !dtype_ ? "dtype" : !shape_ ? "shape" : "data_offsets");
    }
    if (offsets_->size() != 2 || offsets_->front() > offsets_->back()) {
      return Invalid(name(), " has the data_offsets ", Printable(FormatList(*offsets_)),
                     ", not a start and an end");
    }
    const Span span = {offsets_->front(), offsets_->back(), file_.members.size() - 1};
    if (span.end > data_->size()) {
      return Invalid("it is cut short (truncated): ", name(), " ends at offset ", span.end,
                     " of the data, which has ", data_->size(), " bytes");
    }
    if (span.start < span.end) spans_.push_back(span);
    member.stored = {.bytes = MakeWindow(data_, span.start, span.end - span.start),
                     .dtype = *dtype_,
                     .shape = *shape_,
                     .shard = file_.shards.size() - 1};

    const std::optional<DType> dtype = DTypeOfCode(*dtype_);
    if (!dtype) {
      member.tensor = Invalid("its dtype, ", Printable(*dtype_), ", is not one that we know");
      return absl::OkStatus();
    }
    const TensorSpec spec = {*dtype, *shape_};
    const absl::StatusOr<Index> bytes = ByteSize(spec);
    if (!bytes.ok()) {
      member.tensor = bytes.status();
      return Rank(spec.shape) > kMaxRank ? absl::OkStatus() : WithContext(name(), bytes.status());
    }
    if (*bytes != span.end - span.start) {
      return Invalid(name(), " is ", spec, ", which takes ", *bytes,
                     " bytes, but its offsets span ", span.end - span.start);
    }
    member.tensor = Input{.spec = spec, .store = member.stored.bytes};
    return absl::OkStatus();
  }

  std::shared_ptr<Store> data_;
  TensorFile& file_;
  std::vector<Span> spans_;
  absl::Status first_fault_;
  bool in_metadata_ = false;
  bool saw_metadata_ = false;
  // The fields of the tensor that is being read, and the one of its lists that is open.
  std::optional<std::string> dtype_;
  std::optional<Shape> shape_;
  std::optional<Shape> offsets_;
  Shape* list_ = nullptr;
};

}  // namespace

std::string SafetensorsCode(DType dtype) {
  if (dtype == DType::kBool) return "BOOL";
  if (dtype == DType::kBfloat16) return "BF16";
  if (dtype == DType::kFloat8E4m3fn) return "F8_E4M3";
  if (dtype == DType::kFloat8E5m2) return "F8_E5M2";
  if (dtype == DType::kComplex128) return "";
  constexpr std::string_view kLetterOfKind = "BIUFC";
  return Cat(kLetterOfKind.substr(static_cast<int>(KindOf(dtype)), 1), 8 * ElementSize(dtype));
}

bool IsSafetensors(std::string_view head) {
  if (std::ssize(head) < kSafetensorsLengthBytes + 2) return false;
  const std::size_t brace = head.find_first_not_of(" \t\r\n", kSafetensorsLengthBytes);
  if (brace == head.npos || head[brace] != '{') return false;
  const std::size_t next = head.find_first_not_of(" \t\r\n", brace + 1);
  // No text has a zero byte, and no length within the limit lacks one.
  return next != head.npos && (head[next] == '"' || head[next] == '}') &&
         head[kSafetensorsLengthBytes - 1] == '\0';
}

absl::StatusOr<CountedShard> CountShard(FileOrPipe& input, HeaderBudget& budget) {
  std::uint64_t claimed = 0;
  if (input.head().copy(reinterpret_cast<char*>(&claimed), kSafetensorsLengthBytes) <
      kSafetensorsLengthBytes) {
    return Invalid("it is cut short within the length of its safetensors header");
  }
  if (claimed > kMaxSafetensorsHeader) {
    return Invalid("its safetensors header claims ", claimed, " bytes, above the limit of 100 MB");
  }
  REAXIS_ASSIGN_OR_RETURN(const auto whole, input.Whole());
  const Index data_start = kSafetensorsLengthBytes + static_cast<Index>(claimed);
  if (data_start > whole->size()) {
    return Invalid("it is cut short (truncated): its safetensors header takes ", data_start,
                   " bytes, and it has ", whole->size());
  }

  CountedShard shard = {
      .header = MakeWindow(whole, kSafetensorsLengthBytes, data_start - kSafetensorsLengthBytes),
      .data = MakeWindow(whole, data_start, whole->size() - data_start)};
  const absl::StatusOr<std::size_t> tensors = CountHeader(*shard.header, budget);
  if (!tensors.ok()) return WithContext(kInHeader, tensors.status());
  shard.tensors = *tensors;
  return shard;
}

absl::Status AddShard(const CountedShard& shard, TensorFile& file) {
  const std::size_t earlier = file.members.size();
  file.shards.emplace_back();
  HeaderParser parser(shard.data, file);
  TextStream text(*shard.header);
  REAXIS_RETURN_IF_ERROR(WithContext(
      kInHeader, ParseJson(text, [&](const JsonEvent& event) { return parser.Handle(event); })));
  REAXIS_RETURN_IF_ERROR(CheckNamesDiffer(std::span(file.members).subspan(earlier)));
  return parser.Finish();
}

absl::StatusOr<TensorFile> ReadSafetensors(FileOrPipe& input, HeaderBudget& budget) {
  REAXIS_ASSIGN_OR_RETURN(const CountedShard shard, CountShard(input, budget));
  REAXIS_RETURN_IF_ERROR(budget.Check());
  TensorFile file;
  file.members.reserve(shard.tensors);
  REAXIS_RETURN_IF_ERROR(AddShard(shard, file));
  return file;
}

std::optional<MetadataView> MetadataOf(std::span<const Shard> shards) {
  std::optional<MetadataView> merged;
  std::set<std::string_view> keys;
  for (const Shard& shard : shards) {
    if (!shard.metadata) continue;
    if (!merged) merged.emplace();
    for (const auto& [key, value] : *shard.metadata) {
      if (keys.insert(key).second) merged->emplace_back(key, value);
    }
  }
  return merged;
}

}  // namespace reaxis
