#include "tests/support/values.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <utility>

#include "core/base/status.h"

namespace reaxis::testing {
namespace {

struct FloatFormat {
  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  unsigned sign_bit() const { return 1U << (exponent_bits + fraction_bits); }
  unsigned nan_code() const { return sign_bit() - 1; }

  // The code after the largest finite one: infinity, or NaN where there is none.
  unsigned overflow_code() const {
    return has_infinity ? sign_bit() - (1U << fraction_bits) : nan_code();
  }

  // The distance between neighbouring values at this magnitude is two to this power.
  int SpacingExponent(Real magnitude) const {
    return std::max(magnitude == 0 ? -bias() : std::ilogb(magnitude), 1 - bias()) - fraction_bits;
  }

  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;
};

constexpr FloatFormat FormatOf(DType dtype) {
  switch (dtype) {
    case DType::kFloat8E4m3fn:
      return {4, 3, false};
    case DType::kFloat8E5m2:
      return {5, 2};
    case DType::kFloat16:
      return {5, 10};
    case DType::kBfloat16:
      return {8, 7};
    case DType::kFloat32:
      return {8, 23};
    default:
      REAXIS_CHECK(dtype == DType::kFloat64);
      return {11, 52};
  }
}

// Every value of a float dtype of 8 or 16 bits, by its code.
std::vector<float> ValueTable(FloatFormat format) {
  std::vector<float> table(2 * format.sign_bit());
  for (unsigned code = 0; code < format.sign_bit(); ++code) {
    const int exponent = static_cast<int>(code >> format.fraction_bits);
    const unsigned one = 1U << format.fraction_bits;
    const auto significand = static_cast<float>(code % one + (exponent > 0 ? one : 0));
    Real value =
        std::ldexp(significand, std::max(exponent, 1) - format.bias() - format.fraction_bits);
    if (code >= format.overflow_code()) value = kNan;
    if (code == format.overflow_code() && format.has_infinity) value = kInf;
    table[code] = static_cast<float>(value);
    table[code + format.sign_bit()] = -table[code];
  }
  return table;
}

unsigned Encode(FloatFormat format, Real value) {
  const unsigned sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return sign | format.nan_code();
  if (std::isinf(value)) return sign | format.overflow_code();
  // Codes count the values from zero upward, so a carry out of the fraction needs no care.
  const int spacing = format.SpacingExponent(std::abs(value));
  const auto steps = static_cast<Index>(std::rint(std::ldexp(std::abs(value), -spacing)));
  const Index binades = spacing - format.SpacingExponent(0);
  return sign | std::min<Index>((binades << format.fraction_bits) + steps, format.overflow_code());
}

template <typename T>
T Read(const std::byte* bytes, Index i) {
  T value;
  std::memcpy(&value, bytes + i * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void Write(std::byte* bytes, Index i, T value) {
  std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
}

// How one dtype's elements are read and written.
struct Codec {
  Real (*load)(const std::byte*, Index);
  void (*save)(std::byte*, Index, Real, bool round_to_nearest);
};

constexpr Codec kBoolCodec = {
    [](const std::byte* bytes, Index i) -> Real { return Read<std::uint8_t>(bytes, i) != 0; },
    [](std::byte* bytes, Index i, Real value, bool) { Write(bytes, i, value != 0); }};

template <typename T>
constexpr Codec kNativeCodec = {
    [](const std::byte* bytes, Index i) -> Real { return Read<T>(bytes, i); },
    [](std::byte* bytes, Index i, Real value, [[maybe_unused]] bool round_to_nearest) {
      if constexpr (std::is_integral_v<T>) {
        if (std::isnan(value)) value = 0;
        if (round_to_nearest) value = std::rint(value);
        value =
            std::clamp<Real>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
      }
      Write(bytes, i, static_cast<T>(value));
    }};

template <FloatFormat kFormat, typename Code>
constexpr Codec kNarrowCodec = {[](const std::byte* bytes, Index i) -> Real {
                                  static const std::vector<float> table = ValueTable(kFormat);
                                  return table[Read<Code>(bytes, i)];
                                },
                                [](std::byte* bytes, Index i, Real value, bool) {
                                  Write(bytes, i, static_cast<Code>(Encode(kFormat, value)));
                                }};

const Codec& CodecOf(DType dtype) {
  // In the order of DType. A complex dtype has the codec of its parts.
  static constexpr Codec kCodecs[] = {
      kBoolCodec,
      kNativeCodec<std::int8_t>,
      kNativeCodec<std::int16_t>,
      kNativeCodec<std::int32_t>,
      kNativeCodec<std::int64_t>,
      kNativeCodec<std::uint8_t>,
      kNativeCodec<std::uint16_t>,
      kNativeCodec<std::uint32_t>,
      kNativeCodec<std::uint64_t>,
      kNarrowCodec<FormatOf(DType::kFloat16), std::uint16_t>,
      kNarrowCodec<FormatOf(DType::kBfloat16), std::uint16_t>,
      kNativeCodec<float>,
      kNativeCodec<double>,
      kNativeCodec<float>,
      kNativeCodec<double>,
      kNarrowCodec<FormatOf(DType::kFloat8E4m3fn), std::uint8_t>,
      kNarrowCodec<FormatOf(DType::kFloat8E5m2), std::uint8_t>,
  };
  return kCodecs[static_cast<int>(dtype)];
}

}  // namespace

Numbers::Numbers(const Tensor& tensor)
    : bytes_(tensor.data.bytes.data()),
      size_(std::ssize(tensor.data.bytes) / ElementSize(PartType(tensor.spec.dtype))),
      load_(CodecOf(tensor.spec.dtype).load) {}

NewTensor::NewTensor(TensorSpec spec, std::string name) {
  const auto storage = std::make_shared<std::vector<std::byte>>(DataBytes(spec));
  bytes_ = *storage;
  tensor_ = {std::move(name), std::move(spec), {bytes_, storage}};
}

void NewTensor::Set(Index i, Real value, bool round_to_nearest) {
  CodecOf(tensor_.spec.dtype).save(bytes_.data(), i, value, round_to_nearest);
}

Tensor MakeTensor(DType dtype, Shape shape, const std::vector<Real>& values, std::string name) {
  NewTensor made({dtype, std::move(shape)}, std::move(name));
  const Index count = Numbers(made.tensor()).size();
  const Index given = std::min<Index>(count, std::ssize(values));
  REAXIS_CHECK(count == 0 || given > 0);
  for (Index i = 0; i < given; ++i) made.Set(i, values[i]);
  const std::span<std::byte> bytes = made.bytes();
  for (std::size_t full = given * ElementSize(PartType(dtype)); full < bytes.size(); full *= 2) {
    std::memcpy(&bytes[full], bytes.data(), std::min(full, bytes.size() - full));
  }
  return made.tensor();
}

Tensor Counting(DType dtype, Shape shape, Real first, std::string name) {
  NewTensor made({dtype, std::move(shape)}, std::move(name));
  const Index count = Numbers(made.tensor()).size();
  for (Index i = 0; i < count; ++i) made.Set(i, first + i);
  return made.tensor();
}

std::vector<Real> ValuesOf(const Tensor& tensor) {
  const Numbers numbers(tensor);
  std::vector<Real> values(numbers.size());
  for (Index i = 0; i < numbers.size(); ++i) values[i] = numbers[i];
  return values;
}

Real RoundTo(DType dtype, Real value) {
  std::byte element[sizeof(double)];
  CodecOf(dtype).save(element, 0, value, false);
  return CodecOf(dtype).load(element, 0);
}

Real Ulp(DType dtype, Real value) {
  if (!std::isfinite(value)) return 0;
  return std::ldexp(Real{1}, FormatOf(dtype).SpacingExponent(std::abs(value)));
}

double UlpError(DType dtype, Real actual, Real exact) {
  if (actual == exact || (std::isnan(actual) && std::isnan(exact))) return 0;
  if (!std::isfinite(actual) || !std::isfinite(exact)) return kInf;
  const int spacing = FormatOf(PartType(dtype)).SpacingExponent(std::abs(exact));
  return static_cast<double>(std::ldexp(std::abs(actual - exact), -spacing));
}

}  // namespace reaxis::testing
