#include "core/kernels/convert.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "core/tensor/dtype.h"
#include "core/tensor/numbers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/convert.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

// These are plain loops, which the compiler vectorises for each target. The language then defines
// every result, where Highway's own conversions differ from one target to the next.
HWY_BEFORE_NAMESPACE();
namespace reaxis::HWY_NAMESPACE {
namespace {

template <typename Number>
void Widen(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) {
    WriteNumber(to, i, Number::Widen(ReadNumber<typename Number::Bits>(from, i)));
  }
}

template <typename Carrier, typename Number>
void Narrow(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) {
    WriteNumber(to, i, Number::Narrow(ReadNumber<Carrier>(from, i)));
  }
}

// Both stages in one, for the common casts to float32 and float64.
template <typename Number, typename Float>
void WidenToFloat(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) {
    WriteNumber(to, i,
                static_cast<Float>(Number::Widen(ReadNumber<typename Number::Bits>(from, i))));
  }
}

template <typename Float>
void RoundToWhole(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) WriteNumber(to, i, std::nearbyint(ReadNumber<Float>(from, i)));
}

template <typename Float>
void AddImaginaryZero(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) {
    WriteNumber(to, 2 * i, ReadNumber<Float>(from, i));
    WriteNumber(to, 2 * i + 1, Float{0});
  }
}

template <typename Bits>
void Swap(const std::byte* HWY_RESTRICT from, std::byte* HWY_RESTRICT to, Index count) {
  for (Index i = 0; i < count; ++i) {
    const Bits bits = ReadNumber<Bits>(from, i);
    if constexpr (sizeof(Bits) == 2) WriteNumber(to, i, __builtin_bswap16(bits));
    if constexpr (sizeof(Bits) == 4) WriteNumber(to, i, __builtin_bswap32(bits));
    if constexpr (sizeof(Bits) == 8) WriteNumber(to, i, __builtin_bswap64(bits));
  }
}

}  // namespace

// Calls add(function, size) for each stage from one real dtype to another, or to a complex one.
void ListStages(DType from, DType to, Rounding rounding,
                absl::FunctionRef<void(Converter::Function, Index)> add) {
  const DType part = PartType(to);
  WithNumber(from, [&]<typename From>(From) {
    using Carrier = typename From::Carrier;
    if constexpr (!std::is_same_v<typename From::Bits, Carrier>) {
      if (part == DType::kFloat32) return add(&WidenToFloat<From, float>, sizeof(float));
      if (part == DType::kFloat64) return add(&WidenToFloat<From, double>, sizeof(double));
      add(&Widen<From>, sizeof(Carrier));
    }
    if constexpr (std::is_floating_point_v<Carrier>) {
      if (rounding == Rounding::kNearest && IsInteger(to)) {
        add(&RoundToWhole<Carrier>, sizeof(Carrier));
      }
    }
    WithNumber(part, [&]<typename To>(To) {
      if constexpr (!std::is_same_v<typename To::Bits, Carrier>) {
        add(&Narrow<Carrier, To>, sizeof(typename To::Bits));
      }
    });
  });
  if (to == DType::kComplex64) add(&AddImaginaryZero<float>, ElementSize(to));
  if (to == DType::kComplex128) add(&AddImaginaryZero<double>, ElementSize(to));
}

void SwapBytes(Index size, const std::byte* from, std::byte* to, Index count) {
  if (size == 2) Swap<std::uint16_t>(from, to, count);
  if (size == 4) Swap<std::uint32_t>(from, to, count);
  if (size == 8) Swap<std::uint64_t>(from, to, count);
}

}  // namespace reaxis::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace reaxis {
namespace {

HWY_EXPORT(ListStages);
HWY_EXPORT(SwapBytes);

template <typename Float>
void SpreadNanIn(const std::byte* from, std::byte* to, Index count) {
  for (Index i = 0; i < 2 * count; ++i) {
    const auto other = ReadNumber<Float>(from, i ^ 1);
    WriteNumber(to, i, std::isnan(other) ? other : ReadNumber<Float>(from, i));
  }
}

}  // namespace

Converter::Converter(DType from, DType to, Rounding rounding)
    : from_size_(ElementSize(PartType(from))), numbers_(IsComplex(from) ? 2 : 1) {
  if (from == to) return;
  HWY_DYNAMIC_DISPATCH(ListStages)
  (PartType(from), IsComplex(from) ? PartType(to) : to, rounding,
   [&](Function function, Index size) { stages_.push_back({function, size}); });
}

void Converter::operator()(const std::byte* from, std::byte* to, Index count) const {
  count *= numbers_;
  if (stages_.empty()) return static_cast<void>(std::memcpy(to, from, count * from_size_));
  if (stages_.size() == 1) return stages_[0].function(from, to, count);
  // Small enough to stay in L1 between the stages.
  constexpr Index kChunk = 512;
  alignas(64) std::byte between[2][kChunk * sizeof(double)];
  for (Index done = 0; done < count; done += kChunk) {
    const std::byte* input = from + done * from_size_;
    for (std::size_t place = 0; place < stages_.size(); ++place) {
      const Stage& stage = stages_[place];
      std::byte* output = place + 1 < stages_.size() ? between[place % 2] : to + done * stage.size;
      stage.function(input, output, std::min(kChunk, count - done));
      input = output;
    }
  }
}

void SwapBytes(DType dtype, const std::byte* from, std::byte* to, Index count) {
  HWY_DYNAMIC_DISPATCH(SwapBytes)
  (ElementSize(PartType(dtype)), from, to, IsComplex(dtype) ? 2 * count : count);
}

void SpreadNan(DType dtype, const std::byte* from, std::byte* to, Index count) {
  (dtype == DType::kComplex64 ? SpreadNanIn<float> : SpreadNanIn<double>)(from, to, count);
}

}  // namespace reaxis
#endif
