#include "core/formats/libhdf5/storage.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/formats/libhdf5/driver.h"
#include "core/formats/libhdf5/types.h"

namespace reaxis::hdf5 {
namespace {

struct KnownFilter {
  enum Decoder { kReaxis, kLibrary, kNobody };

  Index id;
  std::string_view name;
  Decoder decoder;
};

constexpr KnownFilter kKnownFilters[] = {
    {kDeflateFilter, "gzip", KnownFilter::kReaxis},
    {kShuffleFilter, "shuffle", KnownFilter::kReaxis},
    {kFletcherFilter, "fletcher32", KnownFilter::kReaxis},
    {kBloscFilter, "blosc", KnownFilter::kReaxis},
    {kZstdFilter, "zstd", KnownFilter::kReaxis},
    {H5Z_FILTER_SZIP, "szip", KnownFilter::kLibrary},
    {H5Z_FILTER_NBIT, "nbit", KnownFilter::kLibrary},
    {H5Z_FILTER_SCALEOFFSET, "scaleoffset", KnownFilter::kLibrary},
    // A file need not hold a filter's name.
    {307, "bzip2", KnownFilter::kNobody},
    {32000, "lzf", KnownFilter::kNobody},
    {32004, "lz4", KnownFilter::kNobody},
    {32008, "bitshuffle", KnownFilter::kNobody},
    {32013, "zfp", KnownFilter::kNobody},
    {32026, "blosc2", KnownFilter::kNobody},
};

absl::Status ReadFilters(hid_t creation, Entry& entry) {
  for (int i = 0; i < H5Pget_nfilters(creation); ++i) {
    unsigned setting = 0;
    std::size_t settings = 1;
    char name[64] = {};
    const Index id =
        H5Pget_filter2(creation, i, nullptr, &settings, &setting, sizeof(name) - 1, name, nullptr);
    REAXIS_RETURN_IF_ERROR(Check(id, kBadHeader));
    const auto* found = std::ranges::find(kKnownFilters, id, &KnownFilter::id);
    const KnownFilter filter =
        found != std::end(kKnownFilters) ? *found : KnownFilter{id, name, KnownFilter::kNobody};
    if (filter.decoder == KnownFilter::kNobody) {
      return Invalid("it needs the filter ", Quoted(filter.name), " (number ", id,
                     "), and plug-ins are not loaded; rewrite it with gzip");
    }
    if (filter.decoder == KnownFilter::kLibrary) entry.kind = Entry::kDecodedByLibrary;
    entry.filters.push_back({id, setting, std::string(filter.name)});
  }
  return absl::OkStatus();
}

Shape ChunkOf(hid_t creation) {
  hsize_t extents[H5S_MAX_RANK];
  return Shape(extents, extents + std::max(H5Pget_chunk(creation, H5S_MAX_RANK, extents), 0));
}

// A copy would turn references into zeros, and it holds a whole chunk outside the memory limit.
std::optional<Index> CopySize(hid_t type, const Variable& variable) {
  constexpr Index kLargestCopiedChunk = Index{32} << 20;
  const auto bytes_of = [&](const Shape& shape) {
    auto bytes = static_cast<Index>(H5Tget_size(type));
    for (const Index extent : shape) bytes = SaturatingMultiply(bytes, std::max<Index>(extent, 0));
    return bytes;
  };
  if (H5Tdetect_class(type, H5T_REFERENCE) != 0) return std::nullopt;
  if (bytes_of(variable.chunks) > kLargestCopiedChunk) return std::nullopt;
  return bytes_of(variable.shape);
}

absl::Status ReadFill(hid_t creation, hid_t type, Entry& entry) {
  H5D_fill_time_t time = H5D_FILL_TIME_NEVER;
  H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
  H5Pget_fill_time(creation, &time);
  H5Pfill_value_defined(creation, &kind);
  entry.fill.assign(H5Tget_size(type), '\0');
  if (time == H5D_FILL_TIME_NEVER || kind != H5D_FILL_VALUE_USER_DEFINED) return absl::OkStatus();
  return Check(H5Pget_fill_value(creation, type, entry.fill.data()), "its fill value is damaged");
}

// Reads the part of a box that lies within the dataset.
herr_t ReadBox(hid_t dataset, hid_t type, const Indices& origin, const Shape& box, void* into) {
  const Handle in_file(H5Dget_space(dataset));
  const Handle in_memory = SpaceOfShape(box);
  Shape inside = ShapeOfSpace(in_file);
  for (std::size_t axis = 0; axis < inside.size(); ++axis) {
    inside[axis] = std::min(box[axis], inside[axis] - origin[axis]);
  }
  if (!inside.empty()) {
    SelectBox(in_file, origin, inside);
    SelectBox(in_memory, Indices(box.size()), inside);
  }
  return H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, into);
}

ChunkPlace LocateChunk(hid_t dataset, hid_t type, const Indices& origin) {
  char element[16];
  std::uint32_t skipped = 0;
  herr_t result = 0;
  std::optional<ChunkPlace> place = PlaceOfData([&] {
#if H5_VERSION_GE(2, 0, 0)
    std::size_t room = kMaxIndex;
    result = H5Dread_chunk2(dataset, H5P_DEFAULT, Sizes(origin).data(), &skipped, element, &room);
#else
    result = H5Dread_chunk(dataset, H5P_DEFAULT, Sizes(origin).data(), &skipped, element);
#endif
  });
  if (result >= 0 && place) return {place->address, place->size, skipped};
  // That call fails alike for an absent chunk and for a damaged index. An ordinary read succeeds
  // without touching any data only for the first.
  place = PlaceOfData(
      [&] { result = ReadBox(dataset, type, origin, Shape(origin.size(), 1), element); });
  return {result >= 0 && !place ? ChunkPlace::kAbsent : ChunkPlace::kDamaged};
}

}  // namespace

absl::Status DescribeStorage(hid_t dataset, Entry& entry) {
  const Handle creation(H5Dget_create_plist(dataset));
  REAXIS_RETURN_IF_ERROR(Check(creation, kBadHeader));
  const H5D_layout_t layout = H5Pget_layout(creation);
  if (layout == H5D_VIRTUAL) return Invalid("it is a virtual dataset, and those are not followed");
  if (H5Pget_external_count(creation) != 0) {
    return Invalid("it has external storage, and that is not followed");
  }
  const Handle type(H5Dget_type(dataset));
  const Handle space(H5Dget_space(dataset));
  REAXIS_RETURN_IF_ERROR(Check(space, kBadHeader));
  Variable& variable = entry.variable;
  if (layout == H5D_CHUNKED) variable.chunks = ChunkOf(creation);
  entry.copy_size = CopySize(type, variable);
  const absl::StatusOr<StoredType> stored = ReadType(type);
  variable.holds_numbers = stored.ok() && H5Sget_simple_extent_type(space) != H5S_NULL;
  if (!stored.ok()) return Invalid("it holds ", stored.status().message(), ", not plain numbers");
  if (!variable.holds_numbers) {
    return Invalid("it has a null dataspace, and so neither a shape nor data");
  }
  // An enum states a size beside that of its integers, and the library does not compare the two.
  if (stored->plain && std::cmp_not_equal(H5Tget_size(type), ElementSize(stored->dtype))) {
    return Invalid("it is damaged: its elements of ", stored->dtype, " have ", H5Tget_size(type),
                   " bytes");
  }
  entry.dtype = stored->dtype;
  entry.big_endian = stored->big_endian;
  REAXIS_ASSIGN_OR_RETURN(const Index size, ByteSize({entry.dtype, variable.shape}));
  entry.kind = Entry::kDecodedByLibrary;
  if (layout == H5D_CHUNKED) {
    if (stored->plain) entry.kind = Entry::kChunked;
    REAXIS_RETURN_IF_ERROR(ReadFilters(creation, entry));
    return ReadFill(creation, type, entry);
  }
  // Contiguous data that was never written has no room in the file.
  const hsize_t room = H5Dget_storage_size(dataset);
  if (!stored->plain || (room == 0 && layout == H5D_CONTIGUOUS)) return absl::OkStatus();
  if (room != static_cast<hsize_t>(size)) {
    return Invalid("it is damaged: it has ", room, " bytes, and its shape calls for ", size);
  }
  if (layout == H5D_CONTIGUOUS) {
    entry.kind = Entry::kContiguous;
    entry.address = static_cast<Index>(H5Dget_offset(dataset));
  }
  return absl::OkStatus();
}

std::vector<ChunkPlace> LocateChunks(hid_t dataset, Index first, Index count) {
  const Handle creation(H5Dget_create_plist(dataset));
  const Handle type(H5Dget_type(dataset));
  const Shape shape = ShapeOfSpace(Handle(H5Dget_space(dataset)));
  const Shape chunk = ChunkOf(creation);
  unsigned options = 0;
  H5Pget_chunk_opts(creation, &options);
  std::vector<ChunkPlace> places;
  for (Index number = first; number < first + count; ++number) {
    Indices origin(shape.size());
    bool partial = false;
    for (Index rest = number, axis = Rank(shape) - 1; axis >= 0; --axis) {
      const Index along = CeilDiv(shape[axis], chunk[axis]);
      origin[axis] = rest % along * chunk[axis];
      partial |= chunk[axis] > shape[axis] - origin[axis];
      rest /= along;
    }
    ChunkPlace& place = places.emplace_back(LocateChunk(dataset, type, origin));
    if (partial && (options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS) != 0) {
      place.skipped_filters = -1;
    }
  }
  return places;
}

absl::StatusOr<std::string> DecodeBox(hid_t dataset, const Indices& origin, const Shape& box) {
  Handle type(H5Dget_type(dataset));
  REAXIS_ASSIGN_OR_RETURN(const StoredType stored, ReadType(type));
  if (!stored.plain) {
    type = TypeOf(stored.dtype);
    // Asked for the other byte order, libhdf5 1.10 would swap the bytes and do nothing else.
    if (stored.big_endian) H5Tset_order(type, H5T_ORDER_BE);
  }
  const Index size = DataBytes({stored.dtype, box});
  Allow(size);
  std::string bytes(size, '\0');
  if (ReadBox(dataset, type, origin, box, bytes.data()) < 0) {
    return Invalid("it is damaged, or libhdf5 cannot decode it");
  }
  return bytes;
}

}  // namespace reaxis::hdf5
