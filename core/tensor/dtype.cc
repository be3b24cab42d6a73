#include "core/tensor/dtype.h"

#include <array>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "core/base/status.h"

namespace reaxis {
namespace {

struct Facts {
  std::string_view name;
  DTypeKind kind;
  int size;
  int digits;        // Binary digits of precision.
  int max_exponent;  // No magnitude passes two to this power.
  std::array<std::string_view, 4> aliases;
};

using enum DTypeKind;

// In the order of DType. "i8", "u8" and "float" are left out: libraries disagree on their width.
constexpr std::array<Facts, 17> kFacts = {{
    {"bool", kBool, 1, 1, 1, {"bool_", "b1"}},
    {"int8", kSigned, 1, 7, 7, {"i1", "byte"}},
    {"int16", kSigned, 2, 15, 15, {"i2", "i16", "short"}},
    {"int32", kSigned, 4, 31, 31, {"i4", "i32", "intc"}},
    {"int64", kSigned, 8, 63, 63, {"i64", "long", "longlong"}},
    {"uint8", kUnsigned, 1, 8, 8, {"u1", "ubyte"}},
    {"uint16", kUnsigned, 2, 16, 16, {"u2", "u16", "ushort"}},
    {"uint32", kUnsigned, 4, 32, 32, {"u4", "u32", "uintc"}},
    {"uint64", kUnsigned, 8, 64, 64, {"u64", "ulong", "ulonglong"}},
    {"float16", kFloat, 2, 11, 16, {"f2", "f16", "half", "fp16"}},
    {"bfloat16", kFloat, 2, 8, 128, {"bf16"}},
    {"float32", kFloat, 4, 24, 128, {"f4", "f32", "single", "fp32"}},
    {"float64", kFloat, 8, 53, 1024, {"f8", "f64", "double", "fp64"}},
    {"complex64", kComplex, 8, 24, 128, {"c8", "c64", "cfloat", "csingle"}},
    {"complex128", kComplex, 16, 53, 1024, {"c16", "c128", "cdouble"}},
    {"float8_e4m3fn", kFloat, 1, 4, 9, {"f8_e4m3"}},
    {"float8_e5m2", kFloat, 1, 3, 16, {"f8_e5m2"}},
}};

// Other libraries' dtypes whose names are close to one of ours.
constexpr std::pair<std::string_view, std::string_view> kForeignNames[] = {
    {"float8", "write float8_e4m3fn or float8_e5m2"},
    {"fp8", "write float8_e4m3fn or float8_e5m2"},
    {"float8e4m3fn", "did you mean 'float8_e4m3fn'?"},
    {"float8e5m2", "did you mean 'float8_e5m2'?"},
    {"float8_e4m3", "that one has an infinity, and float8_e4m3fn has none"},
    {"float8_e3m4", "the 8-bit floats are float8_e4m3fn and float8_e5m2"},
    {"float8_e4m3fnuz", "its bits mean other numbers than those of float8_e4m3fn"},
    {"float8_e5m2fnuz", "its bits mean other numbers than those of float8_e5m2"},
    {"qint8", "a quantized tensor is its int8 values, a scale and a zero point"},
    {"quint8", "a quantized tensor is its uint8 values, a scale and a zero point"},
    {"qint32", "a quantized tensor is its int32 values, a scale and a zero point"},
    {"complex", "write complex64 or complex128"},
};

constexpr auto kAll = [] {
  std::array<DType, kFacts.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<DType>(i);
  return all;
}();

const Facts& FactsOf(DType dtype) { return kFacts[static_cast<std::size_t>(dtype)]; }

}  // namespace

std::span<const DType> AllDTypes() { return kAll; }
std::string_view DTypeName(DType dtype) { return FactsOf(dtype).name; }
Index ElementSize(DType dtype) { return FactsOf(dtype).size; }
DTypeKind KindOf(DType dtype) { return FactsOf(dtype).kind; }

absl::StatusOr<DType> ParseDType(std::string_view name) {
  // The case settles these two: safetensors counts bits where NumPy counts bytes.
  if (name == "I8") return DType::kInt8;
  if (name == "U8") return DType::kUint8;
  const std::string lower = absl::AsciiStrToLower(ToAbsl(name));
  if (lower == "torch.float") return DType::kFloat32;
  if (lower == "torch.int") return DType::kInt32;
  absl::string_view rest = lower;
  for (const char* module : {"torch.", "np.", "numpy."}) absl::ConsumePrefix(&rest, module);
  const std::string_view bare = FromAbsl(rest);
  std::vector<std::string_view> names;
  for (const DType dtype : kAll) {
    const Facts& facts = FactsOf(dtype);
    if (bare == facts.name) return dtype;
    for (const std::string_view alias : facts.aliases) {
      if (!alias.empty() && bare == alias) return dtype;
    }
    names.push_back(facts.name);
  }
  if (bare == "i8" || bare == "u8" || bare == "float" || bare == "int") {
    const char* choices = bare == "i8"      ? "int8 or int64"
                          : bare == "u8"    ? "uint8 or uint64"
                          : bare == "float" ? "float32 or float64"
                                            : "int32 or int64";
    return Invalid("libraries disagree on the width of dtype '", name, "'; write ", choices);
  }
  for (const auto& [theirs, advice] : kForeignNames) {
    if (bare == theirs) return Invalid("unknown dtype ", Quoted(name), "; ", advice);
  }
  std::string hint = Suggestion(bare, names);
  if (hint.empty()) hint = Cat("; the dtypes are ", Joined(names, ", "));
  return Invalid("unknown dtype ", Quoted(name), hint);
}

DType PartType(DType dtype) {
  if (!IsComplex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

bool Holds(DType to, DType from) {
  if (to == from) return true;
  const Facts& wide = FactsOf(to);
  const Facts& narrow = FactsOf(from);
  if (wide.kind == kBool || (narrow.kind == kSigned && wide.kind == kUnsigned)) return false;
  if (narrow.kind == kComplex && wide.kind != kComplex) return false;
  if (narrow.kind == kFloat && IsInteger(to)) return false;
  return wide.digits >= narrow.digits && wide.max_exponent >= narrow.max_exponent;
}

DType Promote(DType a, DType b) {
  if (Holds(a, b)) return a;
  if (Holds(b, a)) return b;
  const bool integers = !IsFloat(a) && !IsFloat(b);
  for (const DType wider :
       {DType::kInt16, DType::kInt32, DType::kInt64, DType::kFloat16, DType::kFloat32}) {
    if (IsInteger(wider) == integers && Holds(wider, a) && Holds(wider, b)) return wider;
  }
  return DType::kFloat64;
}

std::string ToText(DType dtype) { return std::string(DTypeName(dtype)); }
std::string ToText(const TensorSpec& spec) { return Cat(spec.dtype, " ", spec.shape); }

}  // namespace reaxis
