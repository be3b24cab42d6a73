#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/formats/chunks/options.h"
#include "core/formats/hdf5/datasets.h"
#include "core/formats/hdf5/hdf5.h"
#include "core/formats/hdf5/target.h"
#include "core/io/chunked.h"
#include "core/io/output.h"
#include "core/tensor/dtype.h"

namespace reaxis {
namespace {

using hdf5::Entry;
using hdf5::Message;
using hdf5::Target;
using hdf5::Verb;

// How one output is stored. One that has no axes or no elements is always contiguous.
struct Storage {
  Shape chunk;
  std::vector<Codec> codecs;
};

absl::Status CheckHdf5Name(const std::string& name) {
  for (const absl::string_view part : absl::StrSplit(name, '/')) {
    if (!part.empty() && part != "." && part.find('\0') == part.npos) continue;
    return Invalid("an HDF5 file cannot hold the name ", Quoted(name));
  }
  return absl::OkStatus();
}

absl::Status CheckFitsHdf5(const OutputSpec& output) {
  REAXIS_RETURN_IF_ERROR(CheckHdf5Name(output.name));
  const DType dtype = output.spec.dtype;
  if (!IsFloat(dtype) || ElementSize(dtype) > 1) return absl::OkStatus();
  return Invalid("HDF5 has no ", dtype, "; apply 'cast(float16)', which loses nothing");
}

absl::StatusOr<Storage> StorageOf(const Contents& contents, const Job& job,
                                  const TensorSpec& spec) {
  const WriteOptions options = OptionsFor(contents, job);
  const Variable* input = job.member != nullptr ? job.member->variable.get() : nullptr;
  const bool keeps_gzip =
      job.role != Job::kComputed && input != nullptr && absl::StrContains(input->codec, "gzip");
  const std::string usual = keeps_gzip ? "gzip" : "none";
  Storage storage;
  REAXIS_ASSIGN_OR_RETURN(storage.codecs,
                          ParseCompressor(options.compressor.empty() ? usual : options.compressor));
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

class Hdf5Sink final : public ChunkedSink {
 public:
  // An output with an address is contiguous, and its chunks are runs.
  Hdf5Sink(Target& target, const Job& job, std::vector<ChunkLayout> layouts,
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
    return target_.WriteAt(address, encoded);
  }

 private:
  Target& target_;
  const Job& job_;
  std::vector<CodecChain> codecs_;
  std::vector<Index> addresses_;
};

Entry LabelledEntry(const Job& job, std::size_t output, const std::string& path, Shape shape) {
  Entry entry = {.kind = Entry::kContiguous, .path = path, .variable = {.shape = std::move(shape)}};
  if (job.labels.empty()) return entry;
  entry.variable.attributes = job.labels[output].attributes;
  entry.variable.axis_names = job.labels[output].axis_names;
  entry.variable.naming = job.member->variable->naming;
  return entry;
}

Entry EntryOf(const Job& job, std::size_t output, const Storage& storage) {
  const auto& [name, spec] = job.outputs[output];
  Entry entry = LabelledEntry(job, output, name, spec.shape);
  entry.dtype = spec.dtype;
  entry.variable.chunks = storage.chunk;
  if (!storage.chunk.empty()) entry.kind = Entry::kChunked;
  for (const Codec& codec : storage.codecs) {
    entry.filters.push_back(
        {codec.kind == Codec::kShuffle ? hdf5::kShuffleFilter : hdf5::kDeflateFilter, codec.level});
  }
  return entry;
}

absl::Status PassOnDataset(const Job& job, Target& target) {
  const Member& member = *job.member;
  REAXIS_RETURN_IF_ERROR(CheckHdf5Name(member.name));
  const auto& dataset = dynamic_cast<const hdf5::CopyableDataset&>(*member.stored.bytes);
  REAXIS_RETURN_IF_ERROR(dataset.CopyTo(
      target.services(), LabelledEntry(job, 0, member.name, member.variable->shape)));
  if (job.progress) job.progress(1);
  return absl::OkStatus();
}

absl::Status WriteJob(const Contents& contents, const Job& job, Target& target) {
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
  WriterSink sink(target, job.outputs, addresses);
  return job.run(sink);
}

absl::Status WriteAll(const Contents& contents, Target&& target) {
  REAXIS_RETURN_IF_ERROR(target.Ask(Message(Verb::kCreate)).status());
  for (const Group& group : contents.origin.groups) {
    const Entry entry = {.path = group.name, .variable = {.attributes = group.attributes}};
    REAXIS_RETURN_IF_ERROR(target.Ask(Message(Verb::kAdd, entry)).status());
  }
  for (const Job& job : contents.jobs) {
    REAXIS_RETURN_IF_ERROR(job.run ? WriteJob(contents, job, target) : PassOnDataset(job, target));
  }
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
  REAXIS_RETURN_IF_ERROR(output.Reserve(contiguous));
  // The library goes back to fill in its indexes.
  return WriteSeekably(output, contents.space, [&](ByteWriter& file, const ReadBack& read) {
    return WriteAll(contents, {helper, file, read});
  });
}

}  // namespace reaxis
