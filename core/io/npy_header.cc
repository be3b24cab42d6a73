#include "core/io/npy_header.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/io/stores.h"
#include "core/tensor/dtype.h"
#include "core/tensor/shape.h"

namespace reaxis {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr Index kMaxHeaderBytes = Index{64} << 10;
constexpr Index kLongestPrefix = 12;  // The magic string, the version and the header's length.

// "f4", or "V2" for a dtype that NumPy cannot name.
std::string TypeCode(DType dtype) {
  const bool anonymous = dtype == DType::kBfloat16 || (IsFloat(dtype) && ElementSize(dtype) == 1);
  constexpr std::string_view kLetterOfKind = "biufc";
  return Cat(anonymous ? "V" : kLetterOfKind.substr(static_cast<int>(KindOf(dtype)), 1),
             ElementSize(dtype));
}

absl::StatusOr<DType> RecordType(std::string_view descr, std::string_view code,
                                 std::optional<DType> given) {
  if (given && code == Cat("V", ElementSize(*given))) return *given;
  const std::string holds = Cat("it holds anonymous records (", Quoted(descr), ")");
  if (given) return Invalid(holds, ", which are not of the size of --dtype ", *given);
  return Invalid(holds, "; name their type",
                 code == "V2"   ? ", as in --dtype bfloat16"
                 : code == "V1" ? " with --dtype float8_e4m3fn or --dtype float8_e5m2"
                                : " with --dtype");
}

// Sets the dtype and the byte order.
absl::Status ParseDescr(std::string_view descr, std::optional<DType> given, Input& tensor) {
  std::string_view code = descr;
  if (code.find_first_of("<>|=!") == 0) code.remove_prefix(1);
  DType& dtype = tensor.spec.dtype;
  const auto coded = std::ranges::find(AllDTypes(), code, TypeCode);
  if (code.starts_with('V')) {
    REAXIS_ASSIGN_OR_RETURN(dtype, RecordType(descr, code, given));
  } else if (coded != AllDTypes().end()) {
    dtype = *coded;
  } else if (code == "f1") {
    dtype = DType::kFloat8E5m2;  // As ml_dtypes writes it.
  } else if (code.size() == 1 && std::string_view("?bBhHiIqQefdFD").find(code) != code.npos) {
    // The letters of Python's struct module, less those whose width depends on the platform.
    using enum DType;
    constexpr DType kOfLetter[] = {kBool,    kInt8,    kUint8,     kInt16,     kUint16,
                                   kInt32,   kUint32,  kInt64,     kUint64,    kFloat16,
                                   kFloat32, kFloat64, kComplex64, kComplex128};
    dtype = kOfLetter[std::string_view("?bBhHiIqQefdFD").find(code)];
  } else if (const auto named = ParseDType(code); named.ok() && DTypeName(*named) == code) {
    dtype = *named;
  } else {
    const char kind = code.empty() ? ' ' : code[0];
    const char* what = kind == 'O' ? "pickled Python objects, which are never loaded"
                       : kind == 'U' || kind == 'S' || kind == 'a' ? "strings, not numbers"
                       : kind == 'M' || kind == 'm' ? "dates or durations; save them as int64"
                       : code == "f16" || code == "f12" || code == "c32" || code == "c24"
                           ? "long doubles; save them as float64 or complex128"
                           : "an unknown dtype";
    return Invalid("it holds ", what, " (descr ", Quoted(descr), ")");
  }
  tensor.big_endian = descr.find_first_of(">!") == 0 && ElementSize(dtype) > 1;
  return absl::OkStatus();
}

// The part of Python's syntax that writers of npy files use.
class DictParser {
 public:
  explicit DictParser(std::string_view text) : rest_(text) {}

  absl::StatusOr<Input> Parse(std::optional<DType> given) {
    Input tensor;
    std::set<std::string_view> seen;
    if (!Take("{")) return Expected("'{'");
    while (!Take("}")) {
      REAXIS_ASSIGN_OR_RETURN(const std::string_view key, String());
      if (!seen.insert(key).second) return Invalid("its header has '", key, "' twice");
      if (!Take(":")) return Expected("':'");
      if (key == "descr") {
        if (Take("[") || Take("(") || Take("{")) {
          return Invalid("it holds structured records; save each field as an array of its own");
        }
        REAXIS_ASSIGN_OR_RETURN(const std::string_view descr, String());
        REAXIS_RETURN_IF_ERROR(ParseDescr(descr, given, tensor));
      } else if (key == "fortran_order") {
        tensor.column_major = Take("True") || Take("true");
        if (!tensor.column_major && !Take("False") && !Take("false")) {
          return Expected("True or False for fortran_order");
        }
      } else if (key == "shape") {
        REAXIS_ASSIGN_OR_RETURN(tensor.spec.shape, Tuple());
      } else {
        return Invalid("its header has the unknown key ", Quoted(key));
      }
      if (!Take(",") && !rest_.starts_with('}')) return Expected("',' or '}'");
    }
    SkipSpace();
    if (!rest_.empty()) return Expected("the end");
    for (const std::string_view key : {"descr", "fortran_order", "shape"}) {
      if (!seen.contains(key)) return Invalid("its header lacks '", key, "'");
    }
    return tensor;
  }

 private:
  void SkipSpace() {
    while (!rest_.empty() && (absl::ascii_isspace(rest_[0]) || rest_[0] == '\0')) {
      rest_.remove_prefix(1);
    }
  }

  bool Take(std::string_view token) {
    SkipSpace();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  absl::Status Expected(std::string_view what) const {
    return Invalid("its npy header is damaged: expected ", what, " at ", Quoted(rest_, 20));
  }

  absl::StatusOr<std::string_view> String() {
    Take("u");  // Python 2 writes this before a Unicode string.
    const std::size_t end = rest_.find_first_of("'\"") == 0 ? rest_.find(rest_[0], 1) : rest_.npos;
    if (end == rest_.npos) return Expected("a string");
    const std::string_view text = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return text;
  }

  absl::StatusOr<Shape> Tuple() {
    const std::string_view close = Take("(") ? ")" : Take("[") ? "]" : "";
    if (close.empty()) return Expected("a shape");
    Shape shape;
    while (!Take(close)) {
      Index extent = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
      if (error != std::errc()) return Expected("an extent of the shape below 2^63");
      shape.push_back(extent);
      rest_.remove_prefix(end - rest_.data());
      Take("L");  // Python 2 writes this after a long integer.
      if (!Take(",") && !rest_.starts_with(close)) return Expected("',' in the shape");
    }
    return shape;
  }

  std::string_view rest_;
};

// Where the header's text starts and ends.
absl::StatusOr<std::pair<Index, Index>> LocateHeader(std::string_view head) {
  if (!IsNpy(head)) return Invalid("it does not start with npy's magic string, \\x93NUMPY");
  if (std::ssize(head) < kLongestPrefix) return Invalid("it is cut short within its npy header");
  const auto byte = [&](int at) -> Index { return static_cast<unsigned char>(head[at]); };
  if (byte(6) < 1 || byte(6) > 3) {
    return Invalid("it is of npy version ", byte(6), ".", byte(7), "; versions 1 to 3 are read");
  }
  const bool wide = byte(6) > 1;
  const Index length = byte(8) | byte(9) << 8 | (wide ? byte(10) << 16 | byte(11) << 24 : 0);
  if (length > kMaxHeaderBytes) {
    return Invalid("its npy header claims ", length, " bytes, above the limit of 64 KiB");
  }
  const Index start = wide ? 12 : 10;
  return std::pair(start, start + length);
}

}  // namespace

bool IsNpy(std::string_view head) { return head.starts_with(kMagic); }

absl::StatusOr<NpyHeader> ParseNpyHeader(std::string_view head, std::optional<DType> dtype) {
  REAXIS_ASSIGN_OR_RETURN(const auto range, LocateHeader(head));
  const auto [start, end] = range;
  if (end > std::ssize(head)) {
    return Invalid("it is cut short: its npy header takes ", end, " bytes, and it has ",
                   head.size());
  }
  REAXIS_ASSIGN_OR_RETURN(Input tensor, DictParser(head.substr(start, end - start)).Parse(dtype));
  REAXIS_RETURN_IF_ERROR(ByteSize(tensor.spec).status());
  return NpyHeader{std::move(tensor), end};
}

absl::StatusOr<Input> AttachNpyData(NpyHeader header, std::shared_ptr<Store> file) {
  const Index needed = DataBytes(header.tensor.spec);
  const Index found = file->size() - header.data_offset;
  if (found != needed) {
    return Invalid(found < needed ? "it is cut short (truncated): " : "it has surplus bytes: ",
                   header.tensor.spec, " takes ", needed, " bytes, and ", found,
                   " follow the header");
  }
  header.tensor.store = MakeWindow(std::move(file), header.data_offset, needed);
  return std::move(header.tensor);
}

absl::StatusOr<Input> OpenNpy(std::shared_ptr<Store> file, std::optional<DType> dtype) {
  REAXIS_ASSIGN_OR_RETURN(std::string head, ReadHead(*file, kLongestPrefix));
  REAXIS_ASSIGN_OR_RETURN(const auto range, LocateHeader(head));
  head.resize(std::clamp(range.second, kLongestPrefix, file->size()));
  REAXIS_RETURN_IF_ERROR(file->Read(kLongestPrefix, AsWritableBytes(head).subspan(kLongestPrefix)));
  REAXIS_ASSIGN_OR_RETURN(NpyHeader header, ParseNpyHeader(head, dtype));
  return AttachNpyData(std::move(header), std::move(file));
}

std::string NumpyDescr(DType dtype) {
  const std::string code = TypeCode(dtype);
  return Cat(ElementSize(dtype) == 1 && code[0] != 'V' ? "|" : "<", code);
}

std::string MakeNpyHeader(const TensorSpec& spec) {
  constexpr Index kAlignment = 64;
  constexpr Index kPrefix = 10;
  std::string text =
      Cat("{'descr': '", NumpyDescr(spec.dtype), "', 'fortran_order': False, 'shape': (",
          Joined(spec.shape, ", "), spec.shape.size() == 1 ? ",), }" : "), }");
  text.resize(RoundUp(kPrefix + std::ssize(text) + 1, kAlignment) - kPrefix, ' ');
  text.back() = '\n';
  const std::string prefix = {1, 0, static_cast<char>(text.size()),
                              static_cast<char>(text.size() >> 8)};
  return Cat(kMagic, prefix, text);
}

}  // namespace reaxis
