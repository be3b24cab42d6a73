// What a tensor is: a dtype, a shape, and row-major little-endian bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"

namespace reaxis {

// An extent, a position, or a count of elements or bytes.
using Index = std::int64_t;

using Shape = absl::InlinedVector<Index, 8>;

inline constexpr int kMaxRank = 32;

enum class DType : std::uint8_t {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kFloat8E4m3fn,
  kFloat8E5m2,
};

// The name that chains use, such as "float32".
std::string_view DTypeName(DType dtype);

// Takes the names of NumPy, PyTorch and safetensors too ("f4", "torch.half", "BF16"), in any case.
absl::StatusOr<DType> ParseDType(std::string_view name);

Index ElementSize(DType dtype);

struct TensorSpec {
  DType dtype = DType::kFloat32;
  Shape shape;

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

// The size of the tensor's data. Fails on a negative extent, a rank above kMaxRank, or non-zero
// extents whose product in bytes overflows an Index.
absl::StatusOr<Index> ByteSize(const TensorSpec& spec);

// Bytes that stay valid and unchanged for as long as a copy of `owner` lives. Without an owner
// they are only lent, for the call that they are passed to.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

// One result of a chain: "result" when it is the only one, otherwise named after its reduction.
struct OutputSpec {
  std::string name;
  TensorSpec spec;

  friend bool operator==(const OutputSpec&, const OutputSpec&) = default;
};

// A result held in memory. Copies share the data, which is aligned for any dtype.
struct Tensor {
  std::string name;
  TensorSpec spec;
  SharedBytes data;

  // The data as elements; T must match the dtype.
  template <typename T>
  std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data.bytes.data()), data.bytes.size() / sizeof(T)};
  }
};

}  // namespace reaxis
