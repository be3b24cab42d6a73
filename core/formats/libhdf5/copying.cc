#include "core/formats/libhdf5/copying.h"

#include <algorithm>
#include <vector>

#include "core/base/status.h"
#include "core/tensor/box.h"

namespace reaxis::hdf5 {
namespace {

constexpr std::string_view kNotCopied = "it cannot be passed on";

// H5Ocopy would leave such a fill value pointing into the input. netCDF gives one to all strings.
bool MayHaveFillInHeap(hid_t type, hid_t creation) {
  H5D_fill_value_t fill = H5D_FILL_VALUE_UNDEFINED;
  H5Pfill_value_defined(creation, &fill);
  return fill == H5D_FILL_VALUE_USER_DEFINED &&
         (H5Tdetect_class(type, H5T_STRING) > 0 || H5Tdetect_class(type, H5T_VLEN) > 0);
}

absl::Status CopyElements(hid_t source, hid_t copy, hid_t type) {
  const Handle space(H5Dget_space(source));
  const Shape shape = ShapeOfSpace(space);
  const auto width = std::max<Index>(static_cast<Index>(H5Tget_size(type)), 1);
  const Index total = H5Sget_simple_extent_npoints(space);
  const Index at_once = std::max<Index>((Index{32} << 10) / width, 1);
  for (Index done = 0; done < total;) {
    Allow();
    Indices origin(shape.size());
    Shape run(shape.size());
    RunAt(shape, done, std::min(at_once, total - done), origin.data(), run.data());
    if (!shape.empty()) SelectBox(space, origin, run);
    const Handle in_memory = SpaceOfShape(run);
    std::vector<char> elements(ElementCount(run) * width);
    REAXIS_RETURN_IF_ERROR(
        Check(H5Dread(source, type, in_memory, space, H5P_DEFAULT, elements.data()), kNotCopied));
    REAXIS_RETURN_IF_ERROR(
        Check(H5Dwrite(copy, type, in_memory, space, H5P_DEFAULT, elements.data()), kNotCopied));
#if H5_VERSION_GE(1, 12, 0)
    H5Treclaim(type, in_memory, H5P_DEFAULT, elements.data());
#else
    H5Dvlen_reclaim(type, in_memory, H5P_DEFAULT, elements.data());
#endif
    done += ElementCount(run);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CopyDataset(hid_t input, const std::string& from, hid_t output,
                         const std::string& to) {
  const Handle with_cache(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(with_cache, 521, std::size_t{16} << 20, 1);
  const Handle source(H5Dopen2(input, from.c_str(), with_cache));
  const Handle type(H5Tcopy(source));
  const Handle creation(H5Dget_create_plist(source));
  REAXIS_RETURN_IF_ERROR(Check(creation, kNotCopied));
  if (!MayHaveFillInHeap(type, creation)) {
    const Handle options(H5Pcreate(H5P_OBJECT_COPY));
    H5Pset_copy_object(options, H5O_COPY_WITHOUT_ATTR_FLAG);
    return Check(H5Ocopy(input, from.c_str(), output, to.c_str(), options, H5P_DEFAULT),
                 kNotCopied);
  }
  const Handle in_memory(H5Tget_native_type(type, H5T_DIR_DEFAULT));
  const Handle space(H5Dget_space(source));
  H5Pset_obj_track_times(creation, false);
  const Handle copy(H5Dcreate2(output, to.c_str(), type, space, H5P_DEFAULT, creation, with_cache));
  REAXIS_RETURN_IF_ERROR(Check(copy, kNotCopied));
  REAXIS_RETURN_IF_ERROR(CopyElements(source, copy, in_memory));
  return Check(H5Dflush(copy), kNotCopied);
}

}  // namespace reaxis::hdf5
