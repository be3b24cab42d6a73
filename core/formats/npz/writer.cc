#include <deque>

#include "core/base/status.h"
#include "core/formats/npy/npy.h"
#include "core/formats/npz/npz.h"
#include "core/formats/npz/zip_adapter.h"
#include "core/io/output.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

// The npy files of one job's outputs. The job runs when libzip asks for the first, and they are
// dropped after the last, so only one job's results are held at a time.
class Results {
 public:
  Results(const Job& job, SpoolSpace& space) : job_(job), space_(space) {
    for (const OutputSpec& output : job.outputs) {
      starts_.push_back(SaturatingAdd(bounds_.back(), std::ssize(MakeNpyHeader(output.spec))));
      bounds_.push_back(SaturatingAdd(starts_.back(), DataBytes(output.spec)));
    }
  }

  Index size(std::size_t output) const { return bounds_[output + 1] - bounds_[output]; }

  absl::StatusOr<std::shared_ptr<Store>> Open(std::size_t output) {
    if (!spool_) REAXIS_RETURN_IF_ERROR(Run());
    const bool last = output + 1 == starts_.size();
    return MakeWindow(last ? std::move(spool_) : spool_, bounds_[output], size(output));
  }

 private:
  absl::Status Run() {
    spool_ = std::make_shared<Spool>(space_);
    REAXIS_RETURN_IF_ERROR(spool_->GrowTo(bounds_.back()));
    for (std::size_t i = 0; i < starts_.size(); ++i) {
      REAXIS_RETURN_IF_ERROR(
          spool_->WriteAt(bounds_[i], AsBytes(MakeNpyHeader(job_.outputs[i].spec))));
    }
    WriterSink sink(*spool_, job_.outputs, starts_);
    return job_.run(sink);
  }

  const Job& job_;
  SpoolSpace& space_;
  std::vector<Index> bounds_ = {0};  // Where each npy file starts in the spool.
  std::vector<Index> starts_;        // Where the data of each starts.
  std::shared_ptr<Spool> spool_;
};

// Given these facts, libzip copies a member's bytes as they are, and neither inflates nor deflates.
zip_stat_t FactsOfStored(const StoredMember& member) {
  zip_stat_t facts = ZipFactsOfSize(member.inflated_size);
  facts.valid |= ZIP_STAT_COMP_SIZE | ZIP_STAT_COMP_METHOD | ZIP_STAT_CRC;
  facts.comp_size = member.bytes->size();
  facts.comp_method = member.compression;
  facts.crc = member.crc;
  return facts;
}

class ArchiveWriter {
 public:
  explicit ArchiveWriter(ByteWriter& writer) { adapters_.emplace_back(writer); }

  absl::Status Write(const Contents& contents) {
    REAXIS_ASSIGN_OR_RETURN(archive_, adapters_[0].OpenArchive(ZIP_CREATE | ZIP_TRUNCATE));
    for (const Job& job : contents.jobs) {
      REAXIS_RETURN_IF_ERROR(job.run ? AddResults(job, contents.space) : AddStored(job));
    }
    const bool closed = zip_close(archive_.get()) == 0;
    if (closed) std::ignore = archive_.release();
    for (const ZipAdapter& adapter : adapters_) REAXIS_RETURN_IF_ERROR(adapter.status());
    if (closed) return absl::OkStatus();
    return absl::InternalError(Cat("cannot write the npz file: ", zip_strerror(archive_.get())));
  }

 private:
  absl::Status AddResults(const Job& job, SpoolSpace& space) {
    Results& results = results_.emplace_back(job, space);
    for (std::size_t i = 0; i < job.outputs.size(); ++i) {
      adapters_.emplace_back([&results, i] { return results.Open(i); },
                             ZipFactsOfSize(results.size(i)));
      REAXIS_RETURN_IF_ERROR(AddLastAdapter(job.outputs[i].name + ".npy", ZIP_CM_STORE));
    }
    return absl::OkStatus();
  }

  absl::Status AddStored(const Job& job) {
    const StoredMember& member = job.member->stored;
    const std::string name = job.member->name + (member.ends_in_npy ? ".npy" : "");
    if (member.encryption != ZIP_EM_NONE) {
      return Invalid(Quoted(name), " is encrypted, and cannot be passed on");
    }
    adapters_.emplace_back([&member] { return member.bytes; }, FactsOfStored(member), job.progress);
    return AddLastAdapter(name, member.compression);
  }

  absl::Status AddLastAdapter(const std::string& name, std::uint16_t compression) {
    constexpr std::size_t kLongestName = 0xffff;
    if (name.size() > kLongestName || name.find('\0') != name.npos) {
      return Invalid("an npz file cannot hold the name ", Quoted(name));
    }
    REAXIS_ASSIGN_OR_RETURN(const Index index, adapters_.back().AddTo(archive_.get(), name));
    // By default libzip keeps what is compressed, and compresses the rest.
    if (compression == ZIP_CM_STORE) {
      zip_set_file_compression(archive_.get(), index, compression, 0);
    }
    // As in NumPy, the date is the first that zip can name, so equal tensors make equal files.
    constexpr std::uint16_t kFirstDay = 1 << 5 | 1;
    zip_file_set_dostime(archive_.get(), index, 0, kFirstDay, 0);
    return absl::OkStatus();
  }

  std::deque<Results> results_;
  std::deque<ZipAdapter> adapters_;  // The archive's own, then one for each member.
  ZipArchive archive_;
};

}  // namespace

absl::Status WriteNpz(const Contents& contents, Output& output) {
  Index count = 0;
  for (const Job& job : contents.jobs) count += job.run ? std::ssize(job.outputs) : 1;
  if (count == 0 || count > kMaxZipEntries) {
    return Invalid("an npz file takes 1 to ", kMaxZipEntries, " tensors, not ", count);
  }
  // libzip goes back to fill in each member's header.
  return WriteSeekably(output, contents.space, [&](ByteWriter& file, const ReadBack& /*read*/) {
    return ArchiveWriter(file).Write(contents);
  });
}

}  // namespace reaxis
