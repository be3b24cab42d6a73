#include "core/kernels/order/interpolator.h"

#include <cmath>
#include <cstring>

#include "core/kernels/element/converter.h"

namespace reaxis {
namespace {

// NumPy's formulas, wherever they give a finite number. Where they overflow or meet an infinity,
// the weighted mean is still right.
double Between(double low, double high, double fraction, bool is_median) {
  if (std::isnan(fraction)) return fraction;
  if (fraction == 0) return low;
  const double step = high - low;
  const double value = is_median        ? (low + high) / 2
                       : fraction < 0.5 ? low + step * fraction
                                        : high - step * (1 - fraction);
  return std::isfinite(value) ? value : low * (1 - fraction) + high * fraction;
}

void Convert(DType from, const void* source, DType to, void* target, Index count) {
  if (from == to) {
    std::memcpy(target, source, count * ElementSize(to));
  } else {
    Converter(from, to)(static_cast<const std::byte*>(source), static_cast<std::byte*>(target),
                        count);
  }
}

}  // namespace

Interpolator::Interpolator(const Quantiles& quantiles, DType dtype, std::byte* results)
    : quantiles_(quantiles), dtype_(dtype), results_(results) {}

void Interpolator::Flush() {
  std::array<double, 2 * kBatch> pairs;
  Convert(dtype_, neighbours_.data(), DType::kFloat64, pairs.data(), 2 * pending_);
  for (Index i = 0; i < pending_; ++i) {
    fractions_[i] = Between(pairs[2 * i], pairs[2 * i + 1], fractions_[i], quantiles_.is_median);
  }
  Convert(DType::kFloat64, fractions_.data(), quantiles_.dtype, results_, pending_);
  results_ += pending_ * ElementSize(quantiles_.dtype);
  pending_ = 0;
}

}  // namespace reaxis
