#include <algorithm>
#include <set>

#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

// One tensor of a header.
struct Entry {
  std::string name;
  std::optional<std::string> dtype;
  std::optional<Shape> shape;
  std::optional<Shape> offsets;
};

class HeaderParser {
 public:
  absl::Status Handle(const JsonEvent& event) {
    if (event.kind == JsonEvent::kEnd) return absl::OkStatus();
    if (event.depth == 0) return Require(event.kind == JsonEvent::kObject, "an object");
    if (names_.size() > kMaxSafetensorsNames || keys_.size() > kMaxSafetensorsNames) {
      return Invalid("it passes the limit of ", kMaxSafetensorsNames, " names in one object");
    }
    if (event.depth == 1) return Start(event);
    if (event.depth == 2) {
      if (!keys_.emplace(event.key).second) return Duplicate(event.key);
      list_ = nullptr;
      return in_metadata_ ? AddMetadata(event) : StartField(event);
    }
    if (list_ == nullptr) return absl::OkStatus();  // Within a field that we do not know.
    Index value = 0;
    if (event.kind != JsonEvent::kNumber || !absl::SimpleAtoi(ToAbsl(event.text), &value) ||
        value < 0) {
      return Invalid(Quoted(entries.back().name), " has ", Quoted(event.text),
                     " in its shape or data_offsets, not an integer from 0 to 2^63 - 1");
    }
    list_->push_back(value);
    constexpr std::size_t kLongestList = 1024;
    return Require(list_->size() <= kLongestList, "a shape of a lower rank");
  }

  std::vector<Entry> entries;
  std::optional<Metadata> metadata;

 private:
  static absl::Status Require(bool condition, std::string_view what) {
    return condition ? absl::OkStatus() : Invalid("expected ", what);
  }
  static absl::Status Duplicate(std::string_view name) {
    return Invalid("duplicate name ", Quoted(name));
  }

  absl::Status Start(const JsonEvent& event) {
    if (!names_.emplace(event.key).second) return Duplicate(event.key);
    keys_.clear();
    in_metadata_ = event.key == kSafetensorsMetadataKey;
    if (in_metadata_ && event.kind == JsonEvent::kWord && event.text == "null") {
      return absl::OkStatus();
    }
    if (in_metadata_) {
      metadata.emplace();
    } else {
      entries.push_back({std::string(event.key)});
    }
    return Require(event.kind == JsonEvent::kObject, "an object");
  }

  absl::Status AddMetadata(const JsonEvent& event) {
    metadata->emplace_back(event.key, event.text);
    return Require(event.kind == JsonEvent::kString, "only strings in __metadata__");
  }

  absl::Status StartField(const JsonEvent& event) {
    Entry& entry = entries.back();
    if (event.key == "dtype") {
      entry.dtype = event.text;
      return Require(event.kind == JsonEvent::kString, "a string for dtype");
    }
    if (event.key != "shape" && event.key != "data_offsets") return absl::OkStatus();
    list_ = &(event.key == "shape" ? entry.shape : entry.offsets).emplace();
    return Require(event.kind == JsonEvent::kArray, "a list for shape and data_offsets");
  }

  std::set<std::string> names_;
  std::set<std::string> keys_;
  bool in_metadata_ = false;
  Shape* list_ = nullptr;
};

// The tensors must cover the data exactly, so that no bytes are hidden or read twice.
absl::Status CheckOffsets(const std::vector<Entry>& entries, Index data_bytes) {
  std::vector<const Entry*> order;
  for (const Entry& entry : entries) {
    const std::string name = Cat("tensor ", Quoted(entry.name));
    if (!entry.dtype || !entry.shape || !entry.offsets) {
      return Invalid(name, " lacks its ",
                     !entry.dtype ? "dtype" : (!entry.shape ? "shape" : "data_offsets"));
    }
    const Shape& offsets = *entry.offsets;
    if (offsets.size() != 2 || offsets[0] > offsets[1]) {
      return Invalid(name, " has the data_offsets ", Printable(FormatList(offsets)),
                     ", not a start and an end");
    }
    if (offsets[1] > data_bytes) {
      return Invalid("it is cut short (truncated): ", name, " ends at offset ", offsets[1],
                     " of the data, which has ", data_bytes, " bytes");
    }
    if (offsets[0] < offsets[1]) order.push_back(&entry);
  }
  std::ranges::sort(order, {}, [](const Entry* entry) { return entry->offsets->front(); });
  Index end = 0;
  for (std::size_t i = 0; i < order.size(); ++i) {
    const Index start = order[i]->offsets->front();
    if (start < end) {
      return Invalid("the offsets of tensors ", Quoted(order[i - 1]->name), " and ",
                     Quoted(order[i]->name), " overlap");
    }
    if (start > end) {
      return Invalid("the offsets leave a gap of ", start - end, " bytes before tensor ",
                     Quoted(order[i]->name));
    }
    end = order[i]->offsets->back();
  }
  if (end == data_bytes) return absl::OkStatus();
  return Invalid("it has ", data_bytes - end, " surplus bytes after its last tensor");
}

absl::StatusOr<Member> MakeMember(Entry entry, const std::shared_ptr<Store>& data) {
  const Index start = entry.offsets->front();
  Member member = {.name = std::move(entry.name),
                   .stored = {.bytes = MakeWindow(data, start, entry.offsets->back() - start),
                              .dtype = *std::move(entry.dtype),
                              .shape = *std::move(entry.shape)}};
  const StoredMember& stored = member.stored;
  const auto dtype = std::ranges::find(AllDTypes(), stored.dtype, SafetensorsCode);
  if (dtype == AllDTypes().end() || stored.dtype.empty()) {
    member.tensor = Invalid("its dtype, ", Printable(stored.dtype), ", is not one that we know");
    return member;
  }
  const TensorSpec spec = {*dtype, stored.shape};
  const absl::StatusOr<Index> bytes = ByteSize(spec);
  if (!bytes.ok()) {
    member.tensor = bytes.status();
    if (Rank(spec.shape) > kMaxRank) return member;
    return WithContext(Cat("tensor ", Quoted(member.name)), bytes.status());
  }
  if (*bytes != stored.bytes->size()) {
    return Invalid("tensor ", Quoted(member.name), " is ", spec, ", which takes ", *bytes,
                   " bytes, but its offsets span ", stored.bytes->size());
  }
  member.tensor = Input{.spec = spec, .store = stored.bytes};
  return member;
}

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

absl::StatusOr<TensorFile> ReadSafetensors(FileOrPipe& input) {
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

  const auto header =
      MakeWindow(whole, kSafetensorsLengthBytes, data_start - kSafetensorsLengthBytes);
  TextStream text(*header);
  HeaderParser parser;
  REAXIS_RETURN_IF_ERROR(WithContext(
      "in its safetensors header",
      ParseJson(text, kMaxSafetensorsString, [&](auto& event) { return parser.Handle(event); })));
  const auto data = MakeWindow(whole, data_start, whole->size() - data_start);
  REAXIS_RETURN_IF_ERROR(CheckOffsets(parser.entries, data->size()));

  TensorFile file;
  file.shards.push_back({.metadata = std::move(parser.metadata)});
  file.members.reserve(parser.entries.size());
  for (Entry& entry : parser.entries) {
    REAXIS_ASSIGN_OR_RETURN(file.members.emplace_back(), MakeMember(std::move(entry), data));
  }
  return file;
}

std::optional<Metadata> MetadataOf(const TensorFile& file) {
  std::optional<Metadata> merged;
  std::set<std::string_view> keys;
  for (const Shard& shard : file.shards) {
    if (!shard.metadata) continue;
    if (!merged) merged.emplace();
    for (const auto& pair : *shard.metadata) {
      if (keys.insert(pair.first).second) merged->push_back(pair);
    }
  }
  return merged;
}

}  // namespace reaxis
