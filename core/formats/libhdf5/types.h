// Between HDF5's datatypes and dtypes, with the conventions of h5py for bool and complex numbers.
#pragma once

#include "core/formats/libhdf5/handle.h"

namespace reaxis::hdf5 {

struct StoredType {
  DType dtype = DType::kUint8;
  bool big_endian = false;
  // If not, as for an integer of 12 bits, the library has to convert it to the dtype.
  bool plain = true;
};

// Fails with what the type holds, such as "strings", if that is not numbers.
absl::StatusOr<StoredType> ReadType(hid_t type);

// Little-endian. There is none for the floats of 8 bits.
Handle TypeOf(DType dtype);

}  // namespace reaxis::hdf5
