// NumPy's npy, versions 1 to 3: a magic string, a Python dict as text, and the data. It stands
// apart from the other formats because the server reads it too, and links none of their libraries.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "reaxis/io.h"

namespace reaxis {

struct NpyHeader {
  Input tensor;  // Without a store.
  Index data_offset = 0;
};

bool IsNpy(std::string_view head);

// `dtype` names the type of anonymous records.
absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view head, std::optional<DType> dtype);

// The header's tensor, whose data must be exactly the rest of `file`.
absl::StatusOr<Input> AttachNpyData(NpyHeader header, std::shared_ptr<Store> file);

// Does both, and reads only the header.
absl::StatusOr<Input> OpenNpy(std::shared_ptr<Store> file, std::optional<DType> dtype);

// NumPy's code for a little-endian dtype, such as "<f4". It is "<V2" or "<V1" where NumPy has none.
std::string NumpyDescr(DType dtype);

// Everything before the data.
std::string MakeNpyHeader(const TensorSpec& spec);

}  // namespace reaxis
