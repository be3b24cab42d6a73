#include "core/formats/libhdf5/driver.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/base/status.h"

namespace reaxis::hdf5 {
namespace {

constexpr std::size_t kLongestTransfer = std::size_t{1} << 20;

struct DriverFile : H5FD_t {
  haddr_t allocated = 0;
  haddr_t size = 0;
  bool is_output = false;
};

// The library's callbacks have no place for a context.
struct DriverState {
  std::optional<Index> size_to_open;
  Index closed_size = 0;
  std::optional<ChunkPlace>* watch = nullptr;
} driver_state;

DriverFile& Own(H5FD_t* file) { return *static_cast<DriverFile*>(file); }
const DriverFile& Own(const H5FD_t* file) { return *static_cast<const DriverFile*>(file); }

bool IsWatched(bool is_data, haddr_t address, std::size_t size) {
  if (driver_state.watch == nullptr || !is_data) return false;
  *driver_state.watch = ChunkPlace{static_cast<Index>(address), static_cast<Index>(size)};
  return true;
}

herr_t ReadBytes(H5FD_t* file, H5FD_mem_t type, hid_t /*transfer*/, haddr_t address,
                 std::size_t size, void* into) {
  const bool is_output = Own(file).is_output;
  if (IsWatched(type == H5FD_MEM_DRAW && !is_output, address, size)) return 0;
  // As with the library's own driver, zeros follow the end.
  const std::size_t there = std::min<haddr_t>(size, std::max(Own(file).size, address) - address);
  std::memset(static_cast<char*>(into) + there, 0, size - there);
  for (std::size_t done = 0; done < there; done += kLongestTransfer) {
    Tell(Message(is_output ? Verb::kReadBack : Verb::kRead, address + done,
                 std::min(there - done, kLongestTransfer)));
    std::ranges::copy(Listen().Take<std::string>(), static_cast<char*>(into) + done);
  }
  return 0;
}

herr_t WriteBytes(H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t address,
                  std::size_t size, const void* bytes) {
  // The type would not do here: a heap of strings that leaves the cache has that of data.
  if (IsWatched(bytes == &kDataToPlace, address, size)) return 0;
  Own(file).size = std::max<haddr_t>(Own(file).size, address + size);
  const std::string_view all(static_cast<const char*>(bytes), size);
  for (std::size_t done = 0; done < size; done += kLongestTransfer) {
    Tell(Message(Verb::kWrite, address + done, all.substr(done, kLongestTransfer)));
  }
  return 0;
}

hid_t RegisterDriver() {
  H5FD_class_t driver = {};
#if H5_VERSION_GE(1, 14, 0)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;
#endif
  driver.name = "reaxis";
  driver.maxaddr = kMaxIndex;
  driver.fc_degree = H5F_CLOSE_STRONG;
  driver.open = [](const char*, unsigned flags, hid_t, haddr_t) -> H5FD_t* {
    if (!driver_state.size_to_open) return nullptr;
    auto* file = new DriverFile();
    file->size = *driver_state.size_to_open;
    file->is_output = (flags & H5F_ACC_RDWR) != 0;
    return file;
  };
  driver.close = [](H5FD_t* file) -> herr_t {
    driver_state.closed_size = static_cast<Index>(Own(file).allocated);
    delete &Own(file);
    return 0;
  };
  driver.query = [](const H5FD_t*, unsigned long* flags) -> herr_t {
    *flags = H5FD_FEAT_AGGREGATE_METADATA;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) { return Own(file).allocated; };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t end) -> herr_t {
    Own(file).allocated = end;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) { return Own(file).size; };
  driver.read = ReadBytes;
  driver.write = WriteBytes;
  const H5FD_mem_t free_lists[] = H5FD_FLMAP_DICHOTOMY;
  std::ranges::copy(free_lists, driver.fl_map);
  return H5FDregister(&driver);
}

Handle AccessList() {
  static const hid_t driver = RegisterDriver();
  Handle list(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_driver(list, driver, nullptr);
  H5Pset_cache(list, 0, 0, 0, 0);  // Chunks are kept by reaxis.
  // Structures take several times their stored size in memory, and that is what the cache counts.
  H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(list, &cache);
  cache.max_size = cache.initial_size = cache.min_size;
  H5Pset_mdc_config(list, &cache);
  return list;
}

absl::StatusOr<Handle> Opened(Index size, std::string_view failure,
                              absl::FunctionRef<hid_t()> open) {
  driver_state.size_to_open = size;
  Handle file(open());
  driver_state.size_to_open.reset();
  REAXIS_RETURN_IF_ERROR(Check(file, failure));
  return file;
}

}  // namespace

void Tell(const Message& message) {
  if (!message.Send(STDIN_FILENO).ok()) ::_exit(0);
}

Message Listen() {
  absl::StatusOr<Message> message = Message::Receive(STDIN_FILENO);
  if (!message.ok()) ::_exit(0);
  return *std::move(message);
}

absl::StatusOr<Handle> OpenFile(Index size) {
  const Handle access = AccessList();
  return Opened(size, "it is not a whole HDF5 file",
                [&] { return H5Fopen("input", H5F_ACC_RDONLY, access); });
}

absl::StatusOr<Handle> CreateFile() {
  const Handle access = AccessList();
  // The format of 1.8 is the oldest that holds large attributes, and only a copied dataset may have
  // a newer one.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST);
  const Handle creation = CreationList(H5P_FILE_CREATE);
  return Opened(0, "cannot start an HDF5 file",
                [&] { return H5Fcreate("output", H5F_ACC_TRUNC, creation, access); });
}

Index ClosedSize() { return driver_state.closed_size; }

std::optional<ChunkPlace> PlaceOfData(absl::FunctionRef<void()> call) {
  std::optional<ChunkPlace> place;
  driver_state.watch = &place;
  call();
  driver_state.watch = nullptr;
  return place;
}

}  // namespace reaxis::hdf5
