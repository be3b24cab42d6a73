// Where a chain's inputs come from and where its results go. Implement Store and Sink to run a
// chain on data of any size in bounded memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "reaxis/tensor.h"

namespace reaxis {

// How bytes can be reached. Plans are shaped by it.
enum class Access {
  kMemory,      // Through a pointer.
  kRandom,      // At any offset, at a cost for each call: a file.
  kSequential,  // Once, front to back: a pipe, an upload or a download.
};

// The bytes of one input. A run calls its stores from the thread that started it, and no other.
class Store {
 public:
  virtual ~Store() = default;

  virtual Access access() const = 0;
  virtual Index size() const = 0;

  // All the bytes. Called only when access() is kMemory.
  virtual SharedBytes memory() const { return {}; }

  // Fills `into` or fails. A sequential store is never asked for an offset before the end of the
  // last read, and skips what lies between.
  virtual absl::Status Read(Index offset, std::span<std::byte> into) = 0;

  // A hint that these bytes will soon be read, given to a store of Access::kRandom when a run reads
  // it in scattered pieces. It should return at once.
  virtual void Prefetch(Index /*offset*/, Index /*size*/) {}

  // Called after a run's last read, to report what only the end can show: surplus bytes, a wrong
  // checksum, a file that changed. A sequential store skips what is left. Sequential stores are
  // read and finished in the order of the inputs, all before a sequential sink gets a byte.
  virtual absl::Status Finish() { return absl::OkStatus(); }
};

// An image of more pixels than this is refused, unless an option says otherwise.
inline constexpr Index kDefaultMaxPixels = Index{1} << 27;

// What the elements of an input stand for.
enum class Encoding {
  kNone,  // Themselves.
  // The bytes of a JPEG or PNG file, as uint8 [n]. The chain sees its pixels, and a Client sends
  // the file as it is. Its store is needed by Describe too, and an Engine takes no sequential one.
  kImage,
};

struct Input {
  // Lends `bytes`, which must outlive every run on this input.
  static Input FromBytes(TensorSpec spec, std::span<const std::byte> bytes, std::string name = "");
  // The same for the bytes of a JPEG or PNG file.
  static Input FromImage(std::span<const std::byte> file, std::string name = "");

  // What a chain calls it after "@". The first input flows through the chain and needs no name.
  std::string name;
  TensorSpec spec;
  // May be null for Describe, and then stands for a sequential store.
  std::shared_ptr<Store> store;
  // How the store departs from row-major, little-endian order.
  bool column_major = false;
  bool big_endian = false;
  // For an Engine, and a store in memory whose elements do not lie end to end: the bytes from one
  // to the next on each axis, which may be negative or zero. The store runs from the element at
  // the lowest address to the end of the one at the highest.
  Shape strides;
  Encoding encoding = Encoding::kNone;
  // What a chain may call the axes, as in axes=[time]: none, or one for each, which may be empty.
  std::vector<std::string> axis_names = {};
};

// Takes the results of a run, on the thread that started it. They are whole only if it returns OK.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual Access access() const = 0;

  // Called before anything else. A client that retries calls it again and starts over, unless
  // the sink is sequential and has been written to.
  virtual absl::Status Begin(std::span<const OutputSpec> outputs) = 0;

  // Room for the whole of one output, valid until the run ends. Called only when access() is
  // kMemory, and then Write is never called.
  virtual std::span<std::byte> memory(int /*output*/) { return {}; }

  // Every byte is written once. A sequential sink gets the outputs in order, each front to back.
  // A sink may keep `data` past the call if it has an owner, but that memory stays in use.
  virtual absl::Status Write(int output, Index offset, const SharedBytes& data) = 0;
};

}  // namespace reaxis
