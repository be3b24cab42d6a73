#include <zlib.h>

#include <algorithm>

#include "core/base/status.h"
#include "core/formats/npy/npy.h"
#include "core/formats/npz/npz.h"
#include "core/formats/npz/zip_adapter.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

constexpr Index kSkipBytes = 1 << 18;

// Deflate cannot do better than this, so a member that claims more is refused before any room is
// set aside for it.
constexpr Index kMostDeflateRatio = 1032;

// An open archive, which lives as long as any of its members' stores.
struct Archive {
  explicit Archive(const std::shared_ptr<Store>& bytes)
      : file(bytes), adapter([bytes] { return bytes; }, ZipFactsOfSize(bytes->size())) {}

  absl::Status Failure(std::string_view member, const char* reason) const {
    if (!adapter.status().ok()) return adapter.status();
    return Invalid("zip member ", Quoted(member), " cannot be read: ", reason);
  }

  std::shared_ptr<Store> file;
  ZipAdapter adapter;
  ZipArchive zip;
};

// A member that is not compressed. Its CRC is summed from the reads that happen to come in order,
// and Finish reads whatever they missed.
class StoredBytes final : public Store {
 public:
  StoredBytes(const StoredMember& member, std::string_view name)
      : bytes_(member.bytes), name_(Printable(name)), expected_crc_(member.crc) {}

  Access access() const override { return Access::kRandom; }
  Index size() const override { return bytes_->size(); }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    REAXIS_RETURN_IF_ERROR(bytes_->Read(offset, into));
    if (offset <= summed_ && summed_ < offset + std::ssize(into)) {
      const std::span fresh = into.subspan(summed_ - offset);
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(fresh.data()), fresh.size());
      summed_ += std::ssize(fresh);
    }
    return absl::OkStatus();
  }

  void Prefetch(Index offset, Index size) override { bytes_->Prefetch(offset, size); }

  absl::Status Finish() override {
    for (std::string block; summed_ < size();) {
      block.resize(std::min(kSkipBytes, size() - summed_));
      REAXIS_RETURN_IF_ERROR(Read(summed_, AsWritableBytes(block)));
    }
    REAXIS_RETURN_IF_ERROR(bytes_->Finish());
    if (crc_ == expected_crc_) return absl::OkStatus();
    return Invalid("zip member ", Quoted(name_), " cannot be read: CRC error");
  }

 private:
  std::shared_ptr<Store> bytes_;
  std::string name_;
  uLong expected_crc_;
  uLong crc_ = 0;
  Index summed_ = 0;
};

// A compressed member. It never inflates past its declared size, and starts over if asked for an
// earlier offset.
class InflatedBytes final : public Store {
 public:
  InflatedBytes(std::shared_ptr<Archive> archive, Index index, const StoredMember& member)
      : archive_(std::move(archive)),
        index_(index),
        name_(Printable(zip_get_name(archive_->zip.get(), index, 0))),
        size_(member.inflated_size) {}

  Access access() const override { return Access::kSequential; }
  Index size() const override { return size_; }

  absl::Status Read(Index offset, std::span<std::byte> into) override {
    if (!open_ || offset < position_) {
      open_.reset(zip_fopen_index(archive_->zip.get(), index_, 0));
      if (!open_) return archive_->Failure(name_, zip_strerror(archive_->zip.get()));
      position_ = 0;
    }
    for (std::string skipped; position_ < offset;) {
      skipped.resize(std::min(kSkipBytes, offset - position_));
      REAXIS_RETURN_IF_ERROR(Inflate(AsWritableBytes(skipped)));
    }
    return Inflate(into);
  }

  absl::Status Finish() override {
    REAXIS_RETURN_IF_ERROR(Read(size_, {}));
    char surplus = 0;  // libzip checks the CRC on meeting the end.
    const Index count = zip_fread(open_.get(), &surplus, 1);
    if (count < 0) return archive_->Failure(name_, zip_file_strerror(open_.get()));
    if (count > 0) return archive_->Failure(name_, "it inflates past its declared size");
    Close();
    return archive_->file->Finish();
  }

  // Frees the inflater's memory until the next read.
  void Close() { open_.reset(); }

 private:
  absl::Status Inflate(std::span<std::byte> into) {
    constexpr std::size_t kMostAtOnce = 1 << 30;  // zlib counts in 32 bits.
    while (!into.empty()) {
      const Index count = zip_fread(open_.get(), into.data(), std::min(into.size(), kMostAtOnce));
      if (count < 0) return archive_->Failure(name_, zip_file_strerror(open_.get()));
      if (count == 0) return archive_->Failure(name_, "it is shorter than its declared size");
      into = into.subspan(count);
      position_ += count;
    }
    return absl::OkStatus();
  }

  std::shared_ptr<Archive> archive_;
  Index index_;
  std::string name_;
  Index size_;
  ZipMember open_;
  Index position_ = 0;
};

absl::Status TooManyEntries(std::uint64_t count) {
  return Invalid("the zip archive has ", count, " entries, above the limit of ", kMaxZipEntries);
}

struct Directory {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

// libzip loads the whole directory before it tells its length, so the end records are read first.
absl::StatusOr<Directory> DeclaredDirectory(Store& file) {
  constexpr Index kTailBytes = Index{66} << 10;  // Both end records and the longest comment.
  std::string tail(std::min(kTailBytes, file.size()), '\0');
  REAXIS_RETURN_IF_ERROR(file.Read(file.size() - std::ssize(tail), AsWritableBytes(tail)));
  const auto number = [&](std::size_t at, std::size_t width) {
    std::uint64_t value = 0;
    tail.copy(reinterpret_cast<char*>(&value), width, std::min(at, tail.size()));
    return value;
  };
  constexpr std::size_t kLocatorBytes = 20;
  constexpr std::size_t kZip64Bytes = 56 + kLocatorBytes;
  // A comment or a member may hold the same signature, and libzip tries every one.
  Directory largest;
  for (std::size_t end = 0; (end = tail.find("PK\x05\x06", end)) != tail.npos; ++end) {
    Directory found = {.entries = number(end + 10, 2), .bytes = number(end + 12, 4)};
    if (end >= kZip64Bytes && tail.compare(end - kZip64Bytes, 4, "PK\x06\x06") == 0) {
      found = {number(end - kZip64Bytes + 32, 8), number(end - kZip64Bytes + 40, 8)};
    }
    if (found.bytes > static_cast<std::uint64_t>(file.size())) continue;
    largest = {std::max(largest.entries, found.entries), std::max(largest.bytes, found.bytes)};
  }
  return largest;
}

absl::Status CountDirectory(Store& file, HeaderBudget& budget) {
  // libzip's entry, and our two stores or the reason why the member cannot be read.
  constexpr Index kEntryBytes = 640;
  REAXIS_ASSIGN_OR_RETURN(const Directory directory, DeclaredDirectory(file));
  if (directory.entries > kMaxZipEntries) return TooManyEntries(directory.entries);
  const auto entries = static_cast<Index>(directory.entries);
  const auto bytes = static_cast<Index>(directory.bytes);
  budget.Add(entries * kEntryBytes + bytes);
  budget.AddTensors(entries, bytes);
  return budget.Check();
}

// Where a member's bytes start. libzip does not say, but it shows in where libzip reads.
absl::StatusOr<Index> FindData(Archive& archive, const zip_stat_t& facts) {
  if (facts.comp_size == 0) return 0;
  const ZipMember member(
      zip_fopen_index(archive.zip.get(), facts.index, ZIP_FL_COMPRESSED | ZIP_FL_ENCRYPTED));
  if (!member) return archive.Failure(facts.name, zip_strerror(archive.zip.get()));
  char first = 0;
  const Index start = zip_fread(member.get(), &first, 1) == 1 ? archive.adapter.position() - 1 : -1;
  if (start < 0 || facts.comp_size > static_cast<zip_uint64_t>(archive.file->size() - start)) {
    return archive.Failure(facts.name, "it runs past the end of the file");
  }
  return start;
}

absl::StatusOr<Input> OpenMember(const std::shared_ptr<Archive>& archive, Index index,
                                 const StoredMember& member, std::optional<DType> dtype) {
  if (member.encryption != ZIP_EM_NONE) return Invalid("it is encrypted");
  if (member.compression == ZIP_CM_STORE) return OpenNpy(member.bytes, dtype);
  if (member.compression == ZIP_CM_DEFLATE &&
      member.inflated_size / kMostDeflateRatio > member.bytes->size()) {
    return Invalid("it claims to inflate from ", member.bytes->size(), " to ", member.inflated_size,
                   " bytes, which deflate cannot do");
  }
  const auto bytes = std::make_shared<InflatedBytes>(archive, index, member);
  absl::StatusOr<Input> tensor = OpenNpy(bytes, dtype);
  bytes->Close();
  return tensor;
}

// Refuses the other kinds of zip archive that people may try, by a member that they all have.
absl::Status RefuseForeign(std::string_view file_name) {
  if (file_name == "xl/workbook.xml" || file_name == "META-INF/manifest.xml") {
    return Invalid("it is a spreadsheet or another office file; save it as CSV");
  }
  if (file_name.ends_with("/data.pkl")) {
    return Invalid("it is a PyTorch pickle, and pickles are never loaded; save it as safetensors");
  }
  return absl::OkStatus();
}

}  // namespace

bool IsZip(std::string_view head) {
  return head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06");
}

absl::StatusOr<TensorFile> ReadNpz(FileOrPipe& input, const ReadOptions& options,
                                   HeaderBudget& budget) {
  REAXIS_ASSIGN_OR_RETURN(const auto bytes, input.Whole());
  REAXIS_RETURN_IF_ERROR(CountDirectory(*bytes, budget));
  const auto archive = std::make_shared<Archive>(bytes);
  REAXIS_ASSIGN_OR_RETURN(archive->zip, archive->adapter.OpenArchive(ZIP_RDONLY));
  const Index count = zip_get_num_entries(archive->zip.get(), 0);
  if (count > kMaxZipEntries) return TooManyEntries(count);

  TensorFile file;
  file.members.reserve(count);
  std::vector<std::pair<Index, std::size_t>> starts;  // Where each member starts.
  for (Index index = 0; index < count; ++index) {
    zip_stat_t facts;
    if (zip_stat_index(archive->zip.get(), index, 0, &facts) != 0) {
      return archive->Failure(Cat("number ", index), zip_strerror(archive->zip.get()));
    }
    const std::string file_name = facts.name;
    if (file_name.ends_with('/') && facts.size == 0) continue;  // A folder.
    REAXIS_RETURN_IF_ERROR(RefuseForeign(file_name));
    const bool ends_in_npy = file_name.ends_with(".npy");
    std::string name = file_name.substr(0, file_name.size() - (ends_in_npy ? 4 : 0));
    if (facts.size > static_cast<zip_uint64_t>(kMaxIndex)) {
      return archive->Failure(file_name, "its size overflows");
    }
    // Newer libzip reads no byte of an empty member, even of one that was compressed to a few.
    if (facts.size == 0) {
      facts.comp_size = 0;
      facts.comp_method = ZIP_CM_STORE;
    }
    REAXIS_ASSIGN_OR_RETURN(const Index start, FindData(*archive, facts));
    StoredMember stored = {.bytes = MakeWindow(bytes, start, static_cast<Index>(facts.comp_size)),
                           .ends_in_npy = ends_in_npy,
                           .compression = facts.comp_method,
                           .encryption = facts.encryption_method,
                           .crc = facts.crc,
                           .inflated_size = static_cast<Index>(facts.size)};
    // The CRC is checked even when the member is only passed on, because libzip would give
    // damaged bytes a new CRC that fits them.
    if (stored.compression == ZIP_CM_STORE && stored.encryption == ZIP_EM_NONE) {
      stored.bytes = std::make_shared<StoredBytes>(stored, file_name);
    }
    if (facts.comp_size > 0) starts.emplace_back(start, file.members.size());
    auto tensor = OpenMember(archive, index, stored, options.dtype);
    if (!tensor.ok() && !ends_in_npy) {
      tensor =
          WithContext("it is a file in a zip archive, and must be unpacked first", tensor.status());
    }
    file.members.push_back({std::move(name), std::move(tensor), std::move(stored)});
  }

  REAXIS_RETURN_IF_ERROR(CheckNamesDiffer(file.members));
  std::ranges::sort(starts);
  for (std::size_t i = 1; i < starts.size(); ++i) {
    const Member& before = file.members[starts[i - 1].second];
    if (starts[i - 1].first + before.stored.bytes->size() > starts[i].first) {
      return Invalid("zip members ", Quoted(before.name), " and ",
                     Quoted(file.members[starts[i].second].name), " overlap");
    }
  }
  return file;
}

}  // namespace reaxis
