// The basics of calling libhdf5.
#pragma once

#include <hdf5.h>

#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/tensor/shape.h"

namespace reaxis::hdf5 {

// Owns an identifier of any kind. A failed call gives a negative one, and any call on that fails in
// turn, so it is enough to check the last of a series.
class Handle {
 public:
  explicit Handle(hid_t id = H5I_INVALID_HID) : id_(id) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (ok()) H5Idec_ref(id_);
  }

  bool ok() const { return id_ >= 0; }
  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_;
};

// If the result of the last call is negative: "what (the library's reason)".
absl::Status Check(std::int64_t result, std::string_view what);

inline constexpr std::string_view kBadHeader = "its header is damaged";

// The properties of a new file, group or dataset. They keep the order in which attributes and links
// are made, which netCDF needs, and no times, so that equal tensors make equal files.
Handle CreationList(hid_t kind);

// The extents of a dataspace.
Shape ShapeOfSpace(hid_t space);
Handle SpaceOfShape(const Shape& shape);
void SelectBox(hid_t space, const Indices& origin, const Shape& shape);

inline std::vector<hsize_t> Sizes(const Shape& shape) { return {shape.begin(), shape.end()}; }

// Starts a piece of work, which is taken for an endless loop or a damaged length if it needs far
// more time or memory than is usual. `bytes` is the size of the data that it handles.
void Allow(Index bytes = 0);
// The same for work that holds little of its data at a time.
void AllowTime(Index bytes);

}  // namespace reaxis::hdf5
