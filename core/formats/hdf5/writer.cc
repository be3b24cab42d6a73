#include <algorithm>

#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/chunks/options.h"
#include "core/formats/hdf5/hdf5.h"
#include "core/formats/hdf5/helper.h"
#include "core/io/chunked.h"
#include "core/io/output.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using hdf5::Entry;
using hdf5::Message;
using hdf5::Verb;

// How one output is stored. One that has no axes or no elements is always contiguous.
struct Storage {
  Shape chunk;
  std::vector<Codec> codecs;
};

absl::Status CheckFitsHdf5(const OutputSpec& output) {
  for (const absl::string_view part : absl::StrSplit(output.name, '/')) {
    if (!part.empty() && part != "." && part.find('\0') == part.npos) continue;
    return Invalid("an HDF5 file cannot hold the name ", Quoted(output.name));
  }
  const DType dtype = output.spec.dtype;
  if (!IsFloat(dtype) || ElementSize(dtype) > 1) return absl::OkStatus();
  return Invalid("HDF5 has no ", dtype, "; apply 'cast(float16)', which loses nothing");
}

absl::StatusOr<Storage> StorageOf(const Contents& contents, const Job& job,
                                  const TensorSpec& spec) {
  const WriteOptions& options = contents.options;
  if (!options.shards.empty() || options.zarr_format) {
    return Invalid("--shards and --zarr-format are for Zarr, not for HDF5");
  }
  const Variable* input = job.member != nullptr ? job.member->variable.get() : nullptr;
  const bool had_gzip = input != nullptr && input->codec.find("gzip") != input->codec.npos;
  Storage storage;
  REAXIS_ASSIGN_OR_RETURN(storage.codecs,
                          ParseCompressor(!options.compressor.empty() ? options.compressor
                                          : had_gzip                  ? "gzip"
                                                                      : "none"));
  if (!storage.codecs.empty()) {
    if (storage.codecs[0].kind != Codec::kGzip) {
      return Invalid("HDF5 is written with --compressor gzip or none, for ",
                     CodecName(storage.codecs[0].kind),
                     " would need a plug-in wherever it is read");
    }
    storage.codecs[0].kind = Codec::kZlib;
    if (const Index size = ElementSize(spec.dtype); size > 1) {
      storage.codecs.insert(storage.codecs.begin(),
                            {.kind = Codec::kShuffle, .element_size = size});
    }
  }
  const bool wants_chunks = !storage.codecs.empty() || options.chunks.size() == spec.shape.size();
  if (!wants_chunks || spec.shape.empty() || DataBytes(spec) == 0) return Storage();
  storage.chunk = ChooseChunks(options, job, spec);
  // The format has 32 bits for a chunk's size, which compression may add to.
  constexpr Index kLargestChunk = Index{3} << 30;
  if (const Index bytes = DataBytes({spec.dtype, storage.chunk}); bytes > kLargestChunk) {
    return Invalid("an HDF5 chunk may have ", FormatBytes(kLargestChunk), ", and ", storage.chunk,
                   " has ", FormatBytes(bytes));
  }
  return storage;
}

// The file being written, whose structure the helper makes.
class Hdf5Target {
 public:
  // `written` reads back what went to `writer`.
  Hdf5Target(std::shared_ptr<hdf5::Helper> helper, ByteWriter& writer,
             decltype(hdf5::Services::read) written)
      : helper_(std::move(helper)), writer_(writer), written_(std::move(written)) {}

  ByteWriter& writer() { return writer_; }

  // Gives the address or the size that the helper answers with.
  absl::StatusOr<Index> Ask(const Message& request) {
    const auto read = [this](Index address, std::span<std::byte> into) {
      // The library may read a little past the structure that it wants.
      const Index there = std::clamp<Index>(end_ - address, 0, std::ssize(into));
      return there == 0 ? absl::OkStatus() : written_(address, into.first(there));
    };
    const auto write = [this](Index address, std::span<const std::byte> bytes) {
      Reach(address + std::ssize(bytes));
      return writer_.WriteAt(address, bytes);
    };
    REAXIS_ASSIGN_OR_RETURN(Message answer, helper_->Call(request, {read, write}));
    return answer.Take<Index>();
  }

  // Notes that the data has been written up to there.
  void Reach(Index end) { end_ = std::max(end_, end); }

  absl::Status Close() {
    REAXIS_ASSIGN_OR_RETURN(const Index size, Ask(Message(Verb::kClose)));
    // A file that ends before its last address counts as cut short.
    const std::byte zero{};
    return size > end_ ? writer_.WriteAt(size - 1, {&zero, 1}) : absl::OkStatus();
  }

 private:
  std::shared_ptr<hdf5::Helper> helper_;
  ByteWriter& writer_;
  decltype(hdf5::Services::read) written_;
  Index end_ = 0;
};

class Hdf5Sink final : public ChunkedSink {
 public:
  // An output with an address is contiguous, and its chunks are runs.
  Hdf5Sink(Hdf5Target& target, const Job& job, std::vector<ChunkLayout> layouts,
           std::vector<CodecChain> codecs, std::vector<Index> addresses)
      : ChunkedSink(job.outputs, std::move(layouts)),
        target_(target),
        job_(job),
        codecs_(std::move(codecs)),
        addresses_(std::move(addresses)) {}

  absl::StatusOr<std::span<const std::byte>> EncodeChunk(
      int output, std::span<const std::byte> chunk, std::span<std::byte> scratch) const override {
    return codecs_[output].Encode(chunk, scratch);
  }

  absl::Status PutChunk(int output, const Indices& position,
                        std::span<const std::byte> encoded) override {
    const ChunkLayout& layout = layouts()[output];
    Indices origin = position;
    for (std::size_t axis = 0; axis < origin.size(); ++axis) origin[axis] *= layout.chunk[axis];
    Index address = addresses_[output];
    if (address >= 0) {
      const Index start = origin[0] * ElementSize(layout.spec.dtype);
      address += start;
      encoded = encoded.first(std::min(std::ssize(encoded), DataBytes(layout.spec) - start));
    } else {
      REAXIS_ASSIGN_OR_RETURN(address, target_.Ask(Message(Verb::kPlace, job_.outputs[output].name,
                                                           origin, encoded.size())));
    }
    target_.Reach(address + std::ssize(encoded));
    return target_.writer().WriteAt(address, encoded);
  }

 private:
  Hdf5Target& target_;
  const Job& job_;
  std::vector<CodecChain> codecs_;
  std::vector<Index> addresses_;
};

Entry EntryOf(const Job& job, std::size_t output, const Storage& storage) {
  const auto& [name, spec] = job.outputs[output];
  Entry entry = {.kind = storage.chunk.empty() ? Entry::kContiguous : Entry::kChunked,
                 .path = name,
                 .dtype = spec.dtype,
                 .shape = spec.shape,
                 .chunk = storage.chunk};
  for (const Codec& codec : storage.codecs) {
    entry.filters.push_back(
        {codec.kind == Codec::kShuffle ? hdf5::kShuffleFilter : hdf5::kDeflateFilter, codec.level});
  }
  if (!job.labels.empty()) {
    entry.attributes = job.labels[output].attributes;
    entry.axis_names = job.labels[output].axis_names;
  }
  return entry;
}

absl::Status WriteJob(const Contents& contents, const Job& job, Hdf5Target& target) {
  REAXIS_ASSIGN_OR_RETURN(std::vector<ChunkLayout> layouts, LayOutHdf5(contents, job));
  std::vector<CodecChain> codecs;
  std::vector<Index> addresses;
  for (std::size_t i = 0; i < job.outputs.size(); ++i) {
    REAXIS_ASSIGN_OR_RETURN(const Storage storage, StorageOf(contents, job, job.outputs[i].spec));
    REAXIS_ASSIGN_OR_RETURN(addresses.emplace_back(),
                            target.Ask(Message(Verb::kAdd, EntryOf(job, i, storage))));
    if (layouts.empty()) continue;
    REAXIS_ASSIGN_OR_RETURN(CodecChain chain,
                            CodecChain::Create(storage.codecs, layouts[i].chunk_bytes()));
    codecs.push_back(std::move(chain));
  }
  if (!layouts.empty()) {
    Hdf5Sink sink(target, job, std::move(layouts), std::move(codecs), std::move(addresses));
    return job.run(sink);
  }
  WriterSink sink(target.writer(), job.outputs, addresses);
  REAXIS_RETURN_IF_ERROR(job.run(sink));
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    target.Reach(addresses[i] + DataBytes(job.outputs[i].spec));
  }
  return absl::OkStatus();
}

absl::Status WriteAll(const Contents& contents, Hdf5Target target) {
  REAXIS_RETURN_IF_ERROR(target.Ask(Message(Verb::kCreate)).status());
  for (const Group& group : contents.origin.groups) {
    const Entry entry = {.path = group.name, .attributes = group.attributes};
    REAXIS_RETURN_IF_ERROR(target.Ask(Message(Verb::kAdd, entry)).status());
  }
  for (const Job& job : contents.jobs) REAXIS_RETURN_IF_ERROR(WriteJob(contents, job, target));
  return target.Close();
}

}  // namespace

absl::StatusOr<std::vector<ChunkLayout>> LayOutHdf5(const Contents& contents, const Job& job) {
  // A sink takes all the outputs of a run as chunks or none, so a contiguous one is cut into runs.
  constexpr Index kRunElements = Index{1} << 16;
  std::vector<ChunkLayout> layouts;
  bool has_chunks = false;
  for (const auto& [name, spec] : job.outputs) {
    REAXIS_ASSIGN_OR_RETURN(const Storage storage, StorageOf(contents, job, spec));
    const Index count = ElementCount(spec.shape);
    ChunkLayout layout = {{spec.dtype, {count}}, {std::clamp<Index>(count, 1, kRunElements)}};
    if (!storage.chunk.empty()) layout = {spec, storage.chunk};
    REAXIS_ASSIGN_OR_RETURN(const CodecChain chain,
                            CodecChain::Create(storage.codecs, layout.chunk_bytes()));
    layout.scratch_bytes = chain.scratch_bytes();
    layouts.push_back(std::move(layout));
    has_chunks |= !storage.chunk.empty();
  }
  if (!has_chunks) layouts.clear();
  return layouts;
}

absl::Status WriteHdf5(const Contents& contents, Output& output) {
  Index contiguous = 0;
  for (const Job& job : contents.jobs) {
    for (const OutputSpec& each : job.outputs) {
      REAXIS_RETURN_IF_ERROR(CheckFitsHdf5(each));
      REAXIS_ASSIGN_OR_RETURN(const Storage storage, StorageOf(contents, job, each.spec));
      if (storage.codecs.empty()) contiguous = SaturatingAdd(contiguous, DataBytes(each.spec));
    }
  }
  REAXIS_ASSIGN_OR_RETURN(const auto helper, hdf5::Helper::Shared());
  if (output.seekable()) {
    REAXIS_RETURN_IF_ERROR(output.Reserve(contiguous));
    return WriteAll(contents, {helper, output, std::bind_front(&Output::ReadAt, &output)});
  }
  // The library goes back to fill in its indexes.
  Spool whole(contents.space);
  REAXIS_RETURN_IF_ERROR(
      WriteAll(contents, {helper, whole, std::bind_front(&Spool::Read, &whole)}));
  return CopyStore(whole, output, 0, {});
}

}  // namespace reaxis
