// File formats. A reader turns a FileOrPipe into Inputs and a writer gives runs their Sinks; the
// data itself is moved by the engine. To add a format, write those two functions and add a row to
// the table in format.cc.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/formats/header_budget.h"
#include "core/formats/variable.h"
#include "core/io/file_or_pipe.h"
#include "core/io/stores.h"
#include "core/tensor/chunk_layout.h"
#include "reaxis/io.h"

namespace reaxis {

struct Format;
class Output;

// How to read delimited text. What is not given is worked out from the first rows.
struct TableOptions {
  std::optional<Index> skip_rows;
  std::optional<bool> header;
  std::optional<char> delimiter;  // A space stands for any run of spaces and tabs.
  std::optional<char> decimal;
  std::optional<std::string> comment;  // Each of these characters starts a comment.
  std::optional<char> quote;           // Zero means that no character quotes.
  std::vector<std::string> columns;    // Headings, numbers from 0, or slices such as "1:".
  bool keep_empty_rows = false;
};

// Messages call these by the names of the CLI's options.
struct ReadOptions {
  const Format* format = nullptr;  // If null, the content decides.
  std::optional<DType> dtype;      // For data that does not name its own.

  // Any of these three means that the file is raw, unless `content_first` is set and the content
  // is of a known format.
  std::optional<Shape> shape;
  std::optional<bool> big_endian;
  std::optional<Index> offset;
  bool content_first = false;
  // The dtype was written as in ">i2". That makes a file raw only if it has no known signature.
  bool big_endian_dtype = false;

  bool as_stored = false;  // Leaves packed and masked variables as they are.

  TableOptions table;
  Index max_pixels = kDefaultMaxPixels;  // Of a JPEG or PNG.
  ProgressFunction progress;             // Told how much of a text has been parsed.
};

// A member as its container holds it, which is all that is needed to pass it on unchanged.
struct StoredMember {
  std::shared_ptr<Store> bytes;
  // In safetensors.
  std::string dtype;
  Shape shape;
  std::size_t shard = 0;
  // In npz.
  bool ends_in_npy = false;  // The name in the archive is the member's, followed by ".npy".
  std::uint16_t compression = 0;
  std::uint16_t encryption = 0;
  std::uint32_t crc = 0;
  Index inflated_size = 0;
};

struct Member {
  std::string name;  // Empty in a format without names.
  // A member that cannot be read has an error here, which matters only to a caller that wants it.
  absl::StatusOr<Input> tensor = Input();
  StoredMember stored;
  // Null in a format that says no more than the dtype and the shape.
  std::shared_ptr<const Variable> variable;
  // Where `tensor` was unpacked, or could not be, the numbers that the file holds.
  std::shared_ptr<const Input> packed;
};

using Metadata = std::vector<std::pair<std::string, std::string>>;

struct Shard {
  std::string file_name;
  std::optional<Metadata> metadata;
};

// A folder of shards. The values of the index's fields are kept as JSON text.
struct Checkpoint {
  std::string folder;
  std::string index_name;   // Empty if the folder has one shard and no index.
  Metadata index_metadata;  // The fields of the index's "metadata".
  Metadata index_fields;    // Its other fields, but for the weight map.
};

struct TensorFile {
  const Format* format = nullptr;
  std::vector<Member> members;
  std::string note;           // One line on what was skipped or assumed, or empty.
  std::string other_fields;   // Names some of the fields of a JSON file that are no members.
  std::vector<Shard> shards;  // A safetensors file is one shard.
  std::optional<Checkpoint> checkpoint;
  std::vector<Group> groups;  // Each stands after the one that holds it.
  bool is_whole = true;       // If not, the file holds something that no writer can pass on.
};

// What becomes of one member.
struct Job {
  const Member* member = nullptr;
  std::vector<OutputSpec> outputs;  // Each has the name under which it is to be written.
  // Streams the outputs into a sink. Without it there are none, and the member, which must be of
  // the format being written, is passed on as it is stored.
  std::function<absl::Status(Sink&)> run;
  ProgressFunction progress;         // Told how much of the job is done.
  std::vector<ResultLabels> labels;  // None, or one for each output or for the member passed on.

  enum Role {
    kComputed,
    kCopied,     // Its elements stay as they are.
    kGoesAlong,  // The same, and it was not picked.
  };
  Role role = kComputed;
};

// How a chunked format is to store its outputs. What is empty was not given.
struct WriteOptions {
  Shape chunks;  // For the outputs of this rank. -1 stands for a whole axis.
  Shape shards;
  std::string compressor;
  std::optional<int> zarr_format;
  Index memory_limit = kMaxIndex;  // Chunks that nobody chose stay well within it.
};

// What to write.
struct Contents {
  std::vector<Job> jobs;
  const TensorFile& origin;
  SpoolSpace& space;
  WriteOptions options;
};

struct Format {
  std::string_view name;
  std::vector<std::string_view> extensions;
  bool binary;
  // Whether it takes any number of named tensors. Otherwise a writer gets one job of one output.
  bool named;
  // Whether it carries the members that a command did not pick.
  bool container;
  bool (*recognises)(std::string_view head);  // Null if content cannot tell.
  absl::StatusOr<TensorFile> (*read)(FileOrPipe& input, const ReadOptions& options,
                                     HeaderBudget& budget);
  absl::Status (*write)(const Contents& contents, Output& output);
  // For a format that takes WriteOptions: the chunks in which `write` will store each output of a
  // job, or none if it will store them whole.
  absl::StatusOr<std::vector<ChunkLayout>> (*lay_out)(const Contents& contents,
                                                      const Job& job) = nullptr;

  // Whether it keeps attributes and axis names.
  bool has_labels() const { return container && lay_out != nullptr; }
};

std::span<const Format> AllFormats();
absl::StatusOr<const Format*> FindFormat(std::string_view name);

// Null for an unknown extension.
const Format* FormatOfExtension(std::string_view path);

// Reads the headers of a binary format, and all of a text. `path` may be "-", or the folder of a
// checkpoint.
absl::StatusOr<TensorFile> ReadTensorFile(const std::string& path, const ReadOptions& options,
                                          SpoolSpace& space, HeaderBudget& budget);

// For readers: a file of one tensor without a name.
TensorFile LoneTensor(Input tensor, std::string note = "");

// The members in the order of their names.
std::vector<const Member*> SortedByName(std::span<const Member> members);

// Fails if two members have one name.
absl::Status CheckNamesDiffer(std::span<const Member> members);

// Adds to a note of one line, unless `more` is empty.
void AddToNote(std::string& note, std::string_view more);

// "1 row" or "2 rows".
std::string Counted(Index count, std::string_view thing);

}  // namespace reaxis
