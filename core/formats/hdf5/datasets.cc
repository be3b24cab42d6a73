#include "core/formats/hdf5/datasets.h"

#include <algorithm>
#include <map>

#include "core/base/status.h"
#include "core/formats/chunks/codecs.h"
#include "core/io/chunked.h"
#include "core/io/stores.h"

namespace reaxis::hdf5 {
namespace {

absl::Status CheckWithin(const Store& file, Index address, Index size) {
  if (address >= 0 && size >= 0 && size <= file.size() - address) return absl::OkStatus();
  return Invalid("it lies past the end of the HDF5 file, which is damaged");
}

Codec CodecOf(const Filter& filter) {
  switch (filter.id) {
    case kShuffleFilter:
      return {.kind = Codec::kShuffle, .element_size = filter.setting};
    case kFletcherFilter:
      return {Codec::kFletcher32};
    case kBloscFilter:
      return {Codec::kBlosc};
    case kZstdFilter:
      return {Codec::kZstd};
    default:
      return {Codec::kZlib};
  }
}

class DatasetChunks : public ChunkedStore {
 public:
  DatasetChunks(ChunkLayout layout, std::shared_ptr<const Source> source, std::string path)
      : ChunkedStore(std::move(layout)), source_(std::move(source)), path_(std::move(path)) {}

  absl::Status ReadChunk(const Indices& position, std::span<std::byte> into,
                         std::span<std::byte> scratch) const final {
    absl::Status status = Decode(position, into, scratch);
    if (status.ok()) return status;
    REAXIS_RETURN_IF_ERROR(source_->bytes->Finish());  // A file that changed explains any fault.
    return WithContext(Cat("chunk ", position, " of ", source_->name, "#", Printable(path_, 200)),
                       status);
  }

  absl::Status Finish() override { return source_->bytes->Finish(); }

 protected:
  virtual absl::Status Decode(const Indices& position, std::span<std::byte> into,
                              std::span<std::byte> scratch) const = 0;

  std::shared_ptr<const Source> source_;
  std::string path_;
};

// The helper only says where the chunks lie, for many at a time.
class LocatedChunks final : public DatasetChunks {
 public:
  LocatedChunks(ChunkLayout layout, std::shared_ptr<const Source> source, const Entry& entry,
                CodecChain codecs)
      : DatasetChunks(std::move(layout), std::move(source), entry.path),
        codecs_(std::move(codecs)),
        fill_(entry.fill) {}

  absl::Status Finish() override {
    pages_.clear();
    return DatasetChunks::Finish();
  }

 private:
  // The places that are kept take at most 3 MiB.
  static constexpr Index kPlacesInPage = 64;
  static constexpr std::size_t kMostPages = 2048;

  absl::Status Decode(const Indices& position, std::span<std::byte> into,
                      std::span<std::byte> scratch) const override {
    REAXIS_ASSIGN_OR_RETURN(const ChunkPlace place, Locate(position));
    if (place.address == ChunkPlace::kAbsent) {
      FillChunk(into, AsBytes(fill_));
      return absl::OkStatus();
    }
    if (place.address == ChunkPlace::kDamaged) return Invalid("its entry in the index is damaged");
    REAXIS_RETURN_IF_ERROR(CheckWithin(*source_->bytes, place.address, place.size));
    const auto fetch = [&](std::span<std::byte> raw) {
      return source_->ReadAt(place.address, raw);
    };
    if (place.skipped_filters == 0) return codecs_.Decode(place.size, fetch, into, scratch);
    std::vector<Codec> applied;
    for (std::size_t i = 0; i < codecs_.codecs().size(); ++i) {
      if ((place.skipped_filters >> i & 1) == 0) applied.push_back(codecs_.codecs()[i]);
    }
    REAXIS_ASSIGN_OR_RETURN(const CodecChain fewer, CodecChain::Create(applied, std::ssize(into)));
    return fewer.Decode(place.size, fetch, into, scratch);
  }

  absl::StatusOr<ChunkPlace> Locate(const Indices& position) const {
    const Shape counts = layout().counts();
    const Index number = Dot(position, DenseStrides(counts, 1));
    const Index first = number - number % kPlacesInPage;
    const std::scoped_lock lock(mutex_);
    auto page = pages_.find(first);
    if (page == pages_.end()) {
      const Index count = std::min(kPlacesInPage, ElementCount(counts) - first);
      REAXIS_ASSIGN_OR_RETURN(Message answer, source_->Ask({}, Verb::kLocate, path_, first, count));
      if (pages_.size() == kMostPages) pages_.clear();
      page = pages_.emplace(first, answer.Take<std::vector<ChunkPlace>>()).first;
      page->second.resize(count, {ChunkPlace::kDamaged});
    }
    return page->second[number - first];
  }

  CodecChain codecs_;
  std::string fill_;
  mutable std::mutex mutex_;
  mutable std::map<Index, std::vector<ChunkPlace>> pages_;  // By the number of their first chunk.
};

class LibraryChunks final : public DatasetChunks {
 public:
  using DatasetChunks::DatasetChunks;

 private:
  absl::Status Decode(const Indices& position, std::span<std::byte> into,
                      std::span<std::byte> /*scratch*/) const override {
    Indices origin = position;
    for (std::size_t axis = 0; axis < origin.size(); ++axis) origin[axis] *= layout().chunk[axis];
    REAXIS_ASSIGN_OR_RETURN(Message answer,
                            source_->Ask({}, Verb::kDecode, path_, origin, layout().chunk));
    const auto bytes = answer.Take<std::string>();
    if (bytes.size() != into.size()) return Invalid("it does not have the size of its shape");
    std::ranges::copy(AsBytes(bytes), into.begin());
    return absl::OkStatus();
  }
};

// A run of about a MiB, for a dataset that has no chunks of its own.
Shape RunOf(const Shape& shape) {
  Shape origin(shape.size());
  Shape run(shape.size());
  RunAt(shape, 0, Index{1} << 17, origin.data(), run.data());
  return run;
}

absl::StatusOr<std::shared_ptr<Store>> StoreOf(const std::shared_ptr<const Source>& source,
                                               const Entry& entry, const TensorSpec& spec) {
  REAXIS_ASSIGN_OR_RETURN(const Index size, ByteSize(spec));
  if (size == 0) return MakeWindow(source->bytes, 0, 0);
  if (entry.kind == Entry::kContiguous) {
    REAXIS_RETURN_IF_ERROR(CheckWithin(*source->bytes, entry.address, size));
    return MakeWindow(source->bytes, entry.address, size);
  }
  ChunkLayout layout = {.spec = spec, .chunk = entry.variable.chunks};
  if (spec.shape.empty()) layout.spec.shape = {1};
  if (layout.chunk.empty()) layout.chunk = RunOf(layout.spec.shape);
  if (layout.chunk.size() != layout.spec.shape.size() || std::ranges::min(layout.chunk) < 1 ||
      !ByteSize({spec.dtype, layout.chunk}).ok()) {
    return Invalid("its chunks ", layout.chunk, " do not suit its shape ", spec.shape);
  }
  REAXIS_RETURN_IF_ERROR(CheckHeadroom(layout));
  if (entry.kind == Entry::kDecodedByLibrary) {
    // A chunk is copied several times on its way here.
    layout.scratch_bytes = SaturatingMultiply(layout.chunk_bytes(), 4);
    return std::make_shared<LibraryChunks>(std::move(layout), source, entry.path);
  }
  std::vector<Codec> codecs(entry.filters.size());
  std::ranges::transform(entry.filters, codecs.begin(), CodecOf);
  REAXIS_ASSIGN_OR_RETURN(CodecChain chain, CodecChain::Create(codecs, layout.chunk_bytes()));
  layout.scratch_bytes = chain.scratch_bytes();
  return std::make_shared<LocatedChunks>(std::move(layout), source, entry, std::move(chain));
}

}  // namespace

absl::Status Source::ReadAt(Index address, std::span<std::byte> into) const {
  REAXIS_RETURN_IF_ERROR(CheckWithin(*bytes, address, std::ssize(into)));
  return bytes->Read(address, into);
}

absl::Status CopyableDataset::CopyTo(const Services& target, const Entry& copy) const {
  absl::Status status = source_->Ask(target, Verb::kCopy, path_, copy).status();
  REAXIS_RETURN_IF_ERROR(source_->bytes->Finish());
  if (!absl::IsInvalidArgument(status)) return status;
  return WithContext(Cat(source_->name, "#", Printable(path_, 200)), status);
}

absl::StatusOr<Input> OpenDataset(const std::shared_ptr<const Source>& source, const Entry& entry) {
  if (entry.kind == Entry::kUnreadable) return Invalid(Printable(entry.error, 400));
  Input input = {.spec = {entry.dtype, entry.variable.shape},
                 .big_endian = entry.big_endian,
                 .axis_names = entry.variable.axis_names};
  REAXIS_ASSIGN_OR_RETURN(input.store, StoreOf(source, entry, input.spec));
  return input;
}

}  // namespace reaxis::hdf5
