#include "core/formats/libhdf5/handle.h"

#include <sys/resource.h>
#include <sys/time.h>

#include <algorithm>

#include "absl/strings/match.h"
#include "core/base/status.h"

namespace reaxis::hdf5 {

absl::Status Check(std::int64_t result, std::string_view what) {
  if (result >= 0) return absl::OkStatus();
  std::string reason;
  const auto innermost = [](unsigned depth, const H5E_error2_t* error, void* into) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(into) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, innermost, &reason);
  if (absl::StrContains(reason, "version")) {
    reason += Cat(", unless it is of a newer format than libhdf5 ", H5_VERS_MAJOR, ".",
                  H5_VERS_MINOR, " reads");
  }
  return Invalid(what, reason.empty() ? "" : Cat(" (", reason, ")"));
}

Handle CreationList(hid_t kind) {
  constexpr unsigned kInOrder = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Handle list(H5Pcreate(kind));
  H5Pset_obj_track_times(list, false);
  H5Pset_attr_creation_order(list, kInOrder);
  if (kind != H5P_DATASET_CREATE) H5Pset_link_creation_order(list, kInOrder);
  return list;
}

Shape ShapeOfSpace(hid_t space) {
  hsize_t extents[H5S_MAX_RANK];
  return Shape(extents, extents + std::max(H5Sget_simple_extent_dims(space, extents, nullptr), 0));
}

Handle SpaceOfShape(const Shape& shape) {
  return Handle(shape.empty() ? H5Screate(H5S_SCALAR)
                              : H5Screate_simple(Rank(shape), Sizes(shape).data(), nullptr));
}

void SelectBox(hid_t space, const Indices& origin, const Shape& shape) {
  H5Sselect_hyperslab(space, H5S_SELECT_SET, Sizes(origin).data(), nullptr, Sizes(shape).data(),
                      nullptr);
}

void AllowTime(Index bytes) {
  // This counts processor time, and its signal ends the process.
  const itimerval timer = {.it_value = {.tv_sec = 5 + (bytes >> 20)}};
  ::setitimer(ITIMER_PROF, &timer, nullptr);
}

void Allow(Index bytes) {
  AllowTime(bytes);
#ifndef REAXIS_SANITIZED
  constexpr Index kUsualMemory = Index{112} << 20;
  rlimit memory = {};
  ::getrlimit(RLIMIT_DATA, &memory);
  memory.rlim_cur = std::min<rlim_t>(memory.rlim_max, kUsualMemory + 4 * bytes);
  ::setrlimit(RLIMIT_DATA, &memory);
#endif
}

}  // namespace reaxis::hdf5
