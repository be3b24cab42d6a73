// What reaxis and its helper program, reaxis-hdf5, say to each other over a socket.
//
// libhdf5 can crash or loop on a damaged file, has one lock, and takes long to load. So it runs in
// a process of its own, which opens no file and asks reaxis for the bytes that it needs. It deals
// only with the structure of a file. It tells where a chunk lies or is to go, and reaxis moves and
// codes the data on all its threads.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/variable.h"
#include "core/tensor/shape.h"

namespace reaxis::hdf5 {

// Each comment gives the fields of a message, and then those of its kDone.
enum class Verb : Index {
  // From reaxis. The first four start with a number that stands for a file to read, and its size.
  kList,    // Sends a kEntry for each object.
  kLocate,  // A dataset's path, the row-major number of a chunk, a count: that many ChunkPlaces.
  kDecode,  // A dataset's path, the origin and the shape of a box: its bytes, padded at the edges.
  kCopy,    // A dataset's path, and the Entry of its copy in the file being written.
  kCreate,  // Starts the file to write.
  kAdd,     // An Entry: the address of its data, if that is contiguous.
  kPlace,   // A dataset's path, the origin of a chunk, its encoded size: its address.
  kClose,   // The size of the finished file.
  // From the helper, while it works on one of those.
  kRead,      // An address and a size: the bytes.
  kReadBack,  // The same in the file being written.
  kWrite,     // An address and bytes. It has no answer.
  kEntry,     // An Entry. It has no answer.
  // Answers.
  kDone,
  kFailed,  // The reason.
};

struct Filter {
  Index id = 0;
  Index setting = 0;  // The first of its parameters.
  std::string name;
};

// A group or a dataset.
struct Entry {
  enum Kind {
    kGroup,
    kContiguous,
    kChunked,
    kDecodedByLibrary,  // Its storage, dtype or filters are ones that only libhdf5 knows.
    kUnreadable,
    kSkipped,
  };

  Kind kind = kGroup;
  std::string path;     // Without a leading slash.
  std::string error;    // Why it is unreadable.
  std::string skipped;  // What of it is not reported.
  Variable variable;    // A group has only its attributes, and none has a codec.
  DType dtype = DType::kUint8;
  bool big_endian = false;
  Index address = 0;  // Of contiguous data.
  std::vector<Filter> filters;
  std::string fill;  // One element, for absent chunks.
  // The size of its elements together, if kCopy can take it.
  std::optional<Index> copy_size;
};

struct ChunkPlace {
  static constexpr Index kAbsent = -1;
  static constexpr Index kDamaged = -2;

  Index address = kAbsent;
  Index size = 0;
  Index skipped_filters = 0;  // A bit for each.
};

// The numbers under which filters are registered with The HDF Group.
inline constexpr Index kDeflateFilter = 1;
inline constexpr Index kShuffleFilter = 2;
inline constexpr Index kFletcherFilter = 3;
inline constexpr Index kBloscFilter = 32001;
inline constexpr Index kZstdFilter = 32015;

// netCDF puts this before the name of a variable that has a dimension's name but is not its scale.
inline constexpr std::string_view kNotCoordinatePrefix = "_nc4_non_coord_";

// Calls `visit` with the fields that travel of an Attribute, a Filter, a Variable or an Entry.
template <typename Struct, typename Visit>
void VisitFields(Struct& s, Visit visit) {
  if constexpr (requires { s.json; }) {
    visit(s.name, s.json, s.dtype);
  } else if constexpr (requires { s.setting; }) {
    visit(s.id, s.setting, s.name);
  } else if constexpr (requires { s.naming; }) {
    visit(s.attributes, s.shape, s.axis_names, s.holds_numbers, s.naming, s.chunks);
  } else {
    visit(s.kind, s.path, s.error, s.skipped, s.variable, s.dtype, s.big_endian, s.address,
          s.filters, s.fill, s.copy_size);
  }
}

// Both ends are of one build, so plain values travel as they lie in memory.
class Message {
 public:
  template <typename... Fields>
  explicit Message(Verb verb, const Fields&... fields) : verb_(verb) {
    (Put(fields), ...);
  }

  // Fails if the other end is gone.
  static absl::StatusOr<Message> Receive(int socket);
  absl::Status Send(int socket) const;

  Verb verb() const { return verb_; }

  // The next field. One that is missing comes as empty.
  template <typename Field>
  Field Take() {
    Field field{};
    if constexpr (std::is_trivially_copyable_v<Field>) {
      if (body_.size() - taken_ < sizeof(Field)) return field;
      std::memcpy(static_cast<void*>(&field), body_.data() + taken_, sizeof(Field));
      taken_ += sizeof(Field);
    } else if constexpr (std::is_same_v<Field, std::string>) {
      const std::size_t size = TakeCount();
      field = body_.substr(taken_, size);
      taken_ += size;
    } else if constexpr (requires { field.size(); }) {
      field.resize(TakeCount());
      for (auto& item : field) item = Take<typename Field::value_type>();
    } else {
      VisitFields(field, [&]<typename... Each>(Each&... each) { ((each = Take<Each>()), ...); });
    }
    return field;
  }

 private:
  std::size_t TakeCount() {
    const auto count = Take<std::size_t>();
    return std::min(count, body_.size() - taken_);
  }

  template <typename Field>
  void Put(const Field& field) {
    if constexpr (std::is_convertible_v<Field, std::string_view>) {
      Put(field.size());
      body_ += field;
    } else if constexpr (std::is_trivially_copyable_v<Field>) {
      body_.append(reinterpret_cast<const char*>(&field), sizeof(Field));
    } else if constexpr (requires { field.size(); }) {
      Put(field.size());
      for (const auto& item : field) Put(item);
    } else {
      VisitFields(field, [&](const auto&... each) { (Put(each), ...); });
    }
  }

  Verb verb_;
  std::string body_;
  std::size_t taken_ = 0;
};

}  // namespace reaxis::hdf5
