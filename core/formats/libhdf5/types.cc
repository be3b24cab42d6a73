#include "core/formats/libhdf5/types.h"

#include <optional>

#include "core/base/status.h"
#include "core/tensor/dtype.h"

namespace reaxis::hdf5 {
namespace {

Handle HalfFloatType(std::size_t exponent_bits) {
  Handle type(H5Tcopy(H5T_IEEE_F32LE));
  H5Tset_fields(type, 15, 15 - exponent_bits, exponent_bits, 0, 15 - exponent_bits);
  H5Tset_size(type, 2);
  H5Tset_ebias(type, (1 << (exponent_bits - 1)) - 1);
  return type;
}

// The narrowest dtype of a kind that has at least `size` bytes.
std::optional<DType> Narrowest(DTypeKind kind, std::size_t size) {
  std::optional<DType> best;
  for (const DType dtype : AllDTypes()) {
    if (KindOf(dtype) != kind || static_cast<std::size_t>(ElementSize(dtype)) < size) continue;
    if (!best || ElementSize(dtype) < ElementSize(*best)) best = dtype;
  }
  return best;
}

StoredType Compared(hid_t type, DType dtype) {
  const bool big_endian = H5Tget_order(type) == H5T_ORDER_BE;
  const Handle usual = TypeOf(dtype);
  if (big_endian) H5Tset_order(usual, H5T_ORDER_BE);
  const bool plain = H5Tequal(type, usual) > 0;
  return {dtype, big_endian && ElementSize(dtype) > 1, plain};
}

std::string MemberName(hid_t type, unsigned member) {
  char* name = H5Tget_member_name(type, member);
  std::string copy = name != nullptr ? name : "";
  H5free_memory(name);
  return copy;
}

absl::StatusOr<StoredType> ReadEnum(hid_t type) {
  REAXIS_ASSIGN_OR_RETURN(StoredType stored, ReadType(Handle(H5Tget_super(type))));
  if (H5Tequal(type, TypeOf(DType::kBool)) > 0) stored.dtype = DType::kBool;
  return stored;
}

absl::StatusOr<StoredType> ComplexOf(hid_t part, std::size_t size) {
  REAXIS_ASSIGN_OR_RETURN(StoredType stored, ReadType(part));
  const Index width = ElementSize(stored.dtype);
  if (!stored.plain || !IsFloat(stored.dtype) || width < 4 ||
      size != 2 * static_cast<std::size_t>(width)) {
    return Invalid("records (a compound type)");
  }
  stored.dtype = width == 4 ? DType::kComplex64 : DType::kComplex128;
  return stored;
}

// h5py calls the parts r and i, and MATLAB real and imag.
absl::StatusOr<StoredType> ReadCompound(hid_t type) {
  const std::string names =
      H5Tget_nmembers(type) == 2 ? Cat(MemberName(type, 0), " ", MemberName(type, 1)) : "";
  const Handle part(H5Tget_member_type(type, 0));
  const std::size_t size = H5Tget_size(type);
  if ((names != "r i" && names != "real imag") || H5Tget_member_offset(type, 0) != 0 ||
      H5Tget_member_offset(type, 1) != size / 2 ||
      H5Tequal(part, Handle(H5Tget_member_type(type, 1))) <= 0) {
    return Invalid("records (a compound type)");
  }
  return ComplexOf(part, size);
}

}  // namespace

absl::StatusOr<StoredType> ReadType(hid_t type) {
  const std::size_t size = H5Tget_size(type);
  const H5T_class_t family = H5Tget_class(type);
  switch (family) {
    case H5T_INTEGER:
    case H5T_BITFIELD: {
      const bool is_signed = family == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
      const auto dtype = Narrowest(is_signed ? DTypeKind::kSigned : DTypeKind::kUnsigned, size);
      if (!dtype) return Invalid("integers of ", 8 * size, " bits");
      if (family == H5T_INTEGER) return Compared(type, *dtype);
      if (H5Tget_precision(type) != 8 * static_cast<std::size_t>(ElementSize(*dtype))) {
        return Invalid("bit fields");
      }
      return StoredType{*dtype, size > 1 && H5Tget_order(type) == H5T_ORDER_BE};
    }
    case H5T_FLOAT:
      if (size > 8) return Invalid("long doubles");
      for (const DType dtype : {DType::kFloat32, DType::kFloat16, DType::kBfloat16}) {
        if (const StoredType stored = Compared(type, dtype); stored.plain) return stored;
      }
      return Compared(type, size <= 4 ? DType::kFloat32 : DType::kFloat64);
    case H5T_ENUM:
      return ReadEnum(type);
    case H5T_COMPOUND:
      return ReadCompound(type);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return ComplexOf(Handle(H5Tget_super(type)), size);
#endif
    case H5T_STRING:
      return Invalid("strings");
    case H5T_REFERENCE:
      return Invalid("references");
    case H5T_VLEN:
      return Invalid("lists of variable length");
    case H5T_ARRAY:
      return Invalid("an array type");
    default:
      return Invalid("opaque data");
  }
}

Handle TypeOf(DType dtype) {
  const Index size = ElementSize(dtype);
  if (dtype == DType::kBool) {
    Handle type(H5Tenum_create(H5T_STD_I8LE));
    for (const std::int8_t value : {0, 1}) H5Tenum_insert(type, value ? "TRUE" : "FALSE", &value);
    return type;
  }
  if (IsComplex(dtype)) {
    Handle type(H5Tcreate(H5T_COMPOUND, size));
    H5Tinsert(type, "r", 0, TypeOf(PartType(dtype)));
    H5Tinsert(type, "i", size / 2, TypeOf(PartType(dtype)));
    return type;
  }
  if (IsInteger(dtype)) {
    Handle type(H5Tcopy(KindOf(dtype) == DTypeKind::kSigned ? H5T_STD_I64LE : H5T_STD_U64LE));
    H5Tset_size(type, size);
    return type;
  }
  if (size == 1) return Handle();
  if (size == 2) return HalfFloatType(dtype == DType::kFloat16 ? 5 : 8);
  return Handle(H5Tcopy(size == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE));
}

}  // namespace reaxis::hdf5
