#include <zlib.h>

#include <algorithm>
#include <set>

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
  explicit StoredBytes(const StoredMember& member)
      : bytes_(member.bytes), name_(member.file_name), expected_crc_(member.crc) {}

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
        name_(member.file_name),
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

// libzip loads the whole directory before it tells its length. Only zip64's end record can
// declare more entries than the limit, so that is looked at first.
absl::Status CheckDeclaredEntries(Store& file) {
  constexpr Index kTailBytes = Index{66} << 10;  // Both end records and the longest comment.
  constexpr std::size_t kCountOffset = 32;
  constexpr std::size_t kRecordBytes = 56;
  std::string tail(std::min(kTailBytes, file.size()), '\0');
  REAXIS_RETURN_IF_ERROR(file.Read(file.size() - std::ssize(tail), AsWritableBytes(tail)));
  const std::size_t locator = tail.rfind("PK\x06\x07");
  if (locator == tail.npos || locator < kRecordBytes) return absl::OkStatus();
  const std::string_view record = std::string_view(tail).substr(locator - kRecordBytes);
  if (!record.starts_with("PK\x06\x06")) return absl::OkStatus();
  std::uint64_t count = 0;
  record.copy(reinterpret_cast<char*>(&count), sizeof(count), kCountOffset);
  return count > kMaxZipEntries ? TooManyEntries(count) : absl::OkStatus();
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

// Other kinds of zip archive that people may try.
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

absl::StatusOr<TensorFile> ReadNpz(FileOrPipe& input, const ReadOptions& options) {
  REAXIS_ASSIGN_OR_RETURN(const auto bytes, input.Whole());
  REAXIS_RETURN_IF_ERROR(CheckDeclaredEntries(*bytes));
  const auto archive = std::make_shared<Archive>(bytes);
  REAXIS_ASSIGN_OR_RETURN(archive->zip, archive->adapter.OpenArchive(ZIP_RDONLY));
  const Index count = zip_get_num_entries(archive->zip.get(), 0);
  if (count > kMaxZipEntries) return TooManyEntries(count);

  TensorFile file;
  std::set<std::string> names;
  std::vector<std::pair<Index, std::size_t>> starts;  // Each with its member.
  for (Index index = 0; index < count; ++index) {
    zip_stat_t facts;
    if (zip_stat_index(archive->zip.get(), index, 0, &facts) != 0) {
      return archive->Failure(Cat("number ", index), zip_strerror(archive->zip.get()));
    }
    const std::string file_name = facts.name;
    if (file_name.ends_with('/') && facts.size == 0) continue;  // A folder.
    REAXIS_RETURN_IF_ERROR(RefuseForeign(file_name));
    std::string name =
        file_name.substr(0, file_name.size() - (file_name.ends_with(".npy") ? 4 : 0));
    if (!names.insert(name).second) return Invalid("duplicate name ", Quoted(name));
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
                           .file_name = file_name,
                           .compression = facts.comp_method,
                           .encryption = facts.encryption_method,
                           .crc = facts.crc,
                           .inflated_size = static_cast<Index>(facts.size)};
    // Also for passing it on, where libzip would give damaged bytes a new CRC that fits them.
    if (stored.compression == ZIP_CM_STORE && stored.encryption == ZIP_EM_NONE) {
      stored.bytes = std::make_shared<StoredBytes>(stored);
    }
    if (facts.comp_size > 0) starts.emplace_back(start, file.members.size());
    auto tensor = OpenMember(archive, index, stored, options.dtype);
    file.members.push_back({std::move(name), std::move(tensor), std::move(stored)});
  }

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
