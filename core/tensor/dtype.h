// Facts about dtypes, from one table.
#pragma once

#include <span>
#include <string>

#include "reaxis/tensor.h"

namespace reaxis {

enum class DTypeKind { kBool, kSigned, kUnsigned, kFloat, kComplex };

// In bytes.
inline constexpr Index kLargestElement = 16;

std::span<const DType> AllDTypes();

DTypeKind KindOf(DType dtype);

inline bool IsFloat(DType dtype) { return KindOf(dtype) == DTypeKind::kFloat; }
inline bool IsComplex(DType dtype) { return KindOf(dtype) == DTypeKind::kComplex; }
inline bool IsInteger(DType dtype) {
  return KindOf(dtype) == DTypeKind::kSigned || KindOf(dtype) == DTypeKind::kUnsigned;
}

// The dtype of a complex number's parts; any other dtype is its own.
DType PartType(DType dtype);

// Whether every value of `from` is also a value of `to`.
bool Holds(DType to, DType from);

// The dtype in which two real dtypes meet, as in NumPy: the smallest that holds both, or float64.
DType Promote(DType a, DType b);

// "float32" and "float32 [2,3]". Cat finds these.
std::string ToText(DType dtype);
std::string ToText(const TensorSpec& spec);

}  // namespace reaxis
