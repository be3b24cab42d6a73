#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "core/base/status.h"
#include "core/formats/json/events.h"
#include "core/formats/safetensors/checkpoint.h"
#include "core/formats/safetensors/safetensors.h"

namespace reaxis {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxShards = 65536;
constexpr std::size_t kLongestFileName = 255;

bool IsPlainFileName(std::string_view name) {
  return !name.empty() && name.size() <= kLongestFileName && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\\\0", 3)) == name.npos;
}

// Reads an index. Once the budget is exceeded it keeps only the names of the shards.
class IndexParser {
 public:
  IndexParser(Checkpoint& checkpoint, HeaderBudget& budget)
      : checkpoint_(checkpoint), budget_(budget) {}

  absl::Status Handle(const JsonEvent& event) {
    constexpr Index kEntryBytes = 160;
    const Index bytes = std::ssize(event.key) + std::ssize(event.text);
    budget_.Borrow(kJsonCopiesOfName * bytes);
    if (event.depth == 0) return absl::OkStatus();
    if (event.depth == 1 && event.kind != JsonEvent::kEnd) {
      const bool is_object = event.kind == JsonEvent::kObject;
      in_map_ = is_object && event.key == "weight_map";
      in_metadata_ = event.key == "metadata" && (is_object || event.text == "null");
    }
    if (event.depth == 1 && (in_map_ || in_metadata_)) return absl::OkStatus();
    if (in_map_) {
      budget_.Add(kEntryBytes + std::ssize(event.key));
      return AddWeight(event);
    }
    budget_.Add(kEntryBytes + kJsonCopiesOfName * bytes);
    if (!budget_.exceeded()) Keep(event);
    return absl::OkStatus();
  }

  std::set<std::string, std::less<>> shards;
  // For each tensor, the name of its shard as it stands in `shards`.
  std::map<std::string, const std::string*> weights;

 private:
  absl::Status AddWeight(const JsonEvent& event) {
    if (event.kind != JsonEvent::kString || !IsPlainFileName(event.text)) {
      return Invalid("the shard ", Quoted(event.text),
                     " is not a plain file name in the index's folder");
    }
    const std::string& shard = *shards.emplace(event.text).first;
    if (shards.size() > kMaxShards) {
      return Invalid("it passes the limit of ", kMaxShards, " shards");
    }
    if (budget_.exceeded() || weights.emplace(event.key, &shard).second) return absl::OkStatus();
    return Invalid("duplicate name ", Quoted(event.key));
  }

  // Turns the events of any other field back into text.
  void Keep(const JsonEvent& event) {
    Metadata& fields = in_metadata_ ? checkpoint_.index_metadata : checkpoint_.index_fields;
    if (event.kind == JsonEvent::kEnd) {
      brackets_.pop_back();
    } else if (brackets_.empty()) {
      fields.emplace_back(event.key, "");
    } else {
      std::string& text = fields.back().second;
      if (text.back() != '{' && text.back() != '[') text += ", ";
      if (brackets_.back() == '{') text += QuoteJson(event.key) + ": ";
    }
    fields.back().second +=
        event.kind == JsonEvent::kString ? QuoteJson(event.text) : std::string(event.text);
    if (event.kind == JsonEvent::kObject || event.kind == JsonEvent::kArray) {
      brackets_ += event.text;
    }
  }

  Checkpoint& checkpoint_;
  HeaderBudget& budget_;
  bool in_map_ = false;
  bool in_metadata_ = false;
  std::string brackets_;  // Those that are open within the field that is being kept.
};

absl::Status AboutShard(std::string_view name, const absl::Status& status) {
  return WithContext(Cat("shard ", Printable(name)), status);
}

absl::StatusOr<CountedShard> OpenShard(const fs::path& path, SpoolSpace& space,
                                       HeaderBudget& budget) {
  // Opening a pipe would wait for ever. A link is followed: model caches are made of them.
  if (std::error_code unknown; fs::is_other(path, unknown)) {
    return Invalid("shard ", InputName(path.string()), " is not a regular file");
  }
  REAXIS_ASSIGN_OR_RETURN(FileOrPipe input, FileOrPipe::Open(path.string(), space));
  absl::StatusOr<CountedShard> shard = CountShard(input, budget);
  return shard.ok() ? shard : AboutShard(path.filename().string(), shard.status());
}

// Keeps of each tensor the copy that the index points to. One that the index lacks is kept too.
absl::Status ApplyIndex(const IndexParser& index, TensorFile& file) {
  Index stale = 0;
  std::string first_stale;
  std::erase_if(file.members, [&](const Member& member) {
    const auto listed = index.weights.find(member.name);
    const std::string& shard = file.shards[member.stored.shard].file_name;
    if (listed == index.weights.end() || *listed->second == shard) return false;
    if (stale++ == 0) {
      first_stale = Cat("took ", Quoted(member.name), " from ", Printable(*listed->second),
                        ", as the index says, and not from ", Printable(shard));
    }
    return true;
  });
  file.note = Cat(first_stale, stale > 1 ? Cat("; likewise for ", stale - 1, " more") : "");

  const std::vector<const Member*> sorted = SortedByName(file.members);
  for (const auto& [tensor, shard] : index.weights) {
    if (!std::ranges::binary_search(sorted, tensor, {}, &Member::name)) {
      return Invalid("the index puts ", Quoted(tensor), " in ", Printable(*shard),
                     ", which does not hold it");
    }
  }
  const auto twin = std::ranges::adjacent_find(sorted, {}, &Member::name);
  if (twin == sorted.end()) return absl::OkStatus();
  return Invalid("duplicate name ", Quoted(twin[0]->name), ", which the index lacks, in shards ",
                 Printable(file.shards[twin[0]->stored.shard].file_name), " and ",
                 Printable(file.shards[twin[1]->stored.shard].file_name));
}

// Whether the name is like "model-00002-of-00006.safetensors", with a total above one.
bool IsOneOfSeveral(std::string_view name) {
  const std::size_t mark = name.rfind("-of-");
  if (mark == name.npos) return false;
  std::string_view total = name.substr(mark + 4, name.rfind('.') - mark - 4);
  if (total.empty() || total.find_first_not_of("0123456789") != total.npos) return false;
  while (total.starts_with('0')) total.remove_prefix(1);
  return total != "1";
}

}  // namespace

bool IsCheckpointIndex(std::string_view head) {
  const std::string text = DecodeHead(head);
  const std::size_t start = text.find_first_not_of(" \t\r\n");
  const std::size_t key = text.find("\"weight_map\"");
  // What --json prints may have a tensor of that name, and a header's length may be 123, or '{'.
  return start != text.npos && text[start] == '{' && key != text.npos &&
         text.find("\"dtype\"", key) == text.npos && text.find('\0') == text.npos;
}

absl::StatusOr<std::string> IndexOrLoneShard(const std::string& folder) {
  std::vector<fs::path> indexes;
  std::vector<fs::path> shards;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with("._")) continue;  // macOS leaves one of these beside each file.
    if (name.ends_with(".safetensors.index.json")) indexes.push_back(entry->path());
    if (name.ends_with(".safetensors")) shards.push_back(entry->path());
  }
  if (indexes.size() == 1) return indexes[0];
  const std::string start = Cat(InputName(folder), " is a folder with ");
  if (!indexes.empty()) {
    return Invalid(start, "more than one *.safetensors.index.json; name a file");
  }
  if (shards.size() != 1) {
    return Invalid(start, Counted(std::ssize(shards), "safetensors file"),
                   " and no *.safetensors.index.json; name a file");
  }
  if (const std::string name = shards[0].filename(); IsOneOfSeveral(name)) {
    return Invalid(start, Printable(name), ", but without the other shards and their index");
  }
  return shards[0];
}

absl::StatusOr<TensorFile> ReadCheckpoint(FileOrPipe& input, HeaderBudget& budget) {
  const fs::path path = fs::path(".") / input.path();
  TensorFile file = {.checkpoint = {{.folder = path.parent_path(), .index_name = path.filename()}}};
  REAXIS_ASSIGN_OR_RETURN(const auto store, input.Whole());
  IndexParser index(*file.checkpoint, budget);
  TextStream text(*store);
  REAXIS_RETURN_IF_ERROR(ParseJson(text, [&](auto& event) { return index.Handle(event); }));
  REAXIS_RETURN_IF_ERROR(store->Finish());
  if (index.shards.empty()) return Invalid("the index's weight_map names no tensors");
  if (input.path().empty()) return Invalid("an index must be named as a file, beside its shards");

  std::vector<CountedShard> shards;
  std::size_t tensors = 0;
  for (const std::string& name : index.shards) {
    REAXIS_ASSIGN_OR_RETURN(shards.emplace_back(),
                            OpenShard(path.parent_path() / name, input.space(), budget));
    tensors += shards.back().tensors;
  }
  REAXIS_RETURN_IF_ERROR(budget.Check());
  file.members.reserve(tensors);
  for (const std::string& name : index.shards) {
    REAXIS_RETURN_IF_ERROR(AboutShard(name, AddShard(shards[file.shards.size()], file)));
    file.shards.back().file_name = name;
  }
  REAXIS_RETURN_IF_ERROR(ApplyIndex(index, file));
  return file;
}

}  // namespace reaxis
