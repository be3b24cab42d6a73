#include "core/tensor/resampling.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace reaxis {
namespace {

using enum Resampling::Method;

// Both libraries hold an extent or a position in a float somewhere. Their roundings are kept while
// that tells neighbours apart.
constexpr Index kLongestImitatedAxis = Index{1} << 23;

bool IsPillow(const Resampling& r) { return r.like == Resampling::Library::kPillow; }
bool IsImitated(const Resampling& r) { return std::max(r.from, r.to) <= kLongestImitatedAxis; }

// Outside the kernels std::floor is a call, and this runs several times for each result.
Index Floor(double position) {
  const auto whole = static_cast<Index>(position);
  return whole - (static_cast<double>(whole) > position);
}

Index Inside(const Resampling& r, Index position) {
  return std::clamp<Index>(position, 0, r.from - 1);
}

// Half the width of the filter, before it is widened.
double Support(const Resampling& r) {
  if (r.method == kCubic) return 2;
  if (r.method == kLanczos) return IsPillow(r) ? 3 : 4;
  return r.method == kArea ? 0.5 : 1;
}

// By how much the filter widens, which is what prevents aliasing.
double Widening(const Resampling& r) {
  return IsPillow(r) || r.method == kArea ? std::max(r.scale(), 1.0) : 1.0;
}

double Sinc(double x) {
  return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
}

double Filter(const Resampling& r, double x) {
  if (r.method == kArea) return x > -0.5 && x <= 0.5 ? 1 : 0;
  const double distance = std::abs(x);
  if (distance >= Support(r)) return 0;
  if (r.method == kLanczos) return Sinc(x) * Sinc(x / Support(r));
  if (r.method != kCubic) return 1 - distance;
  const double a = IsPillow(r) ? -0.5 : -0.75;
  return distance < 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                      : (((distance - 5) * distance + 8) * distance - 4) * a;
}

// What adding `step` to `sum` so many times gives, with every rounding. Between two powers of two,
// all additions after the first round alike, so those are made at once.
double AfterAdding(double sum, double step, Index times) {
  while (times > 0) {
    const int exponent = std::ilogb(sum);
    sum += step;
    --times;
    if (std::ilogb(sum + step) != exponent) continue;
    const double rounded = (sum + step) - sum;
    const Index alike =
        std::clamp<Index>(Floor((std::ldexp(2, exponent) - sum) / rounded) - 1, 0, times);
    sum += static_cast<double>(alike) * rounded;
    times -= alike;
  }
  return sum;
}

double OpenCvScale(const Resampling& r) {
  return 1 / (static_cast<double>(r.to) / static_cast<double>(r.from));
}

void FindNearest(const Resampling& r, Index first, std::span<Taps> taps) {
  const bool adds = IsPillow(r) && IsImitated(r);
  double sum = adds ? AfterAdding(r.scale() * 0.5, r.scale(), first) : 0;
  for (Taps& each : taps) {
    const auto result = static_cast<double>(first++);
    const double position = adds          ? sum
                            : IsPillow(r) ? (result + 0.5) * r.scale()
                                          : result * OpenCvScale(r);
    each = {Inside(r, Floor(position)), 1};
    sum += r.scale();
  }
}

// Where a result lies in the source. For Pillow, element i covers i to i + 1, and for OpenCV it is
// the point i, but an area is known by where it starts.
double Centre(const Resampling& r, Index result) {
  const auto place = static_cast<double>(result);
  if (IsPillow(r)) return (place + 0.5) * r.scale();
  const double start = place * OpenCvScale(r);
  if (r.method == kArea) return start;
  if (r.method == kEnlargingArea) {
    const double whole = std::floor(start);
    const double beyond = (place + 1) - (whole + 1) * (static_cast<double>(r.to) / r.from);
    return beyond <= 0 ? whole : whole + (beyond - std::floor(beyond));
  }
  const double centre = (place + 0.5) * OpenCvScale(r) - 0.5;
  return IsImitated(r) ? static_cast<float>(centre) : centre;
}

// The positions under the filter, some of which may lie outside the source.
Taps Covered(const Resampling& r, double centre) {
  const double support = Support(r) * Widening(r);
  if (IsPillow(r)) {
    const Index first = Floor(centre - support + 0.5);
    return {first, std::max<Index>(Floor(centre + support + 0.5) - first, 1)};
  }
  if (r.method == kArea) return {Floor(centre), Floor(centre + 2 * support) + 1 - Floor(centre)};
  return {Floor(centre) + 1 - Floor(support), 2 * Floor(support)};
}

Taps Clipped(const Resampling& r, Taps taps) {
  const Index first = Inside(r, taps.first);
  return {first, Inside(r, taps.first + taps.count - 1) + 1 - first};
}

// Pillow leaves out what lies beyond an edge, and OpenCV repeats the edge there.
Taps FindWeights(const Resampling& r, Index result, double* weights) {
  const double centre = Centre(r, result);
  const Taps covered = Covered(r, centre);
  const Taps taps = Clipped(r, covered);
  const std::span<double> used(weights, taps.count);
  if (!IsPillow(r) && r.method == kArea) {
    constexpr double kIgnoredOverlap = 1e-3;
    auto start = static_cast<double>(taps.first);
    for (double& weight : used) {
      const double overlap = std::min(start + 1, centre + r.scale()) - std::max(start, centre);
      weight = overlap > kIgnoredOverlap ? overlap / r.scale() : 0;
      ++start;
    }
    return taps;
  }
  std::ranges::fill(used, 0);
  const Taps weighed = IsPillow(r) ? taps : covered;
  const double narrowing = 1 / Widening(r);
  double total = 0;
  for (Index tap = weighed.first; tap < weighed.first + weighed.count; ++tap) {
    const double distance = static_cast<double>(tap) - centre + (IsPillow(r) ? 0.5 : 0);
    const double weight = Filter(r, distance * narrowing);
    used[Inside(r, tap) - taps.first] += weight;
    total += weight;
  }
  for (double& weight : used) weight = total == 0 ? 0 : weight / total;
  return taps;
}

}  // namespace

Index MostTaps(const Resampling& r) {
  if (r.method == kNearest) return 1;
  const Index covered = Floor(2 * Support(r) * Widening(r));
  return std::min(r.from, IsPillow(r) || r.method == kArea ? covered + 2 : covered);
}

Taps Reach(const Resampling& r, Index first, Index count) {
  const auto of = [&](Index result) {
    if (r.method != kNearest) return Clipped(r, Covered(r, Centre(r, result)));
    Taps nearest;
    FindNearest(r, result, {&nearest, 1});
    return nearest;
  };
  const Index start = of(first).first;
  const Taps last = of(first + count - 1);
  return {start, last.first + last.count - start};
}

Index LongestReach(const Resampling& r, Index count) {
  return std::min(r.from, Floor(static_cast<double>(count - 1) * r.scale()) + 2 + MostTaps(r));
}

void FindTaps(const Resampling& r, Index first, std::span<Taps> taps, double* weights) {
  if (r.method == kNearest) return FindNearest(r, first, taps);
  const Index places = MostTaps(r);
  for (Taps& each : taps) {
    each = FindWeights(r, first++, weights);
    while (each.count > 1 && weights[each.count - 1] == 0) --each.count;
    Index zeros = 0;
    while (zeros + 1 < each.count && weights[zeros] == 0) ++zeros;
    std::shift_left(weights, weights + each.count, zeros);
    each = {each.first + zeros, each.count - zeros};
    weights += places;
  }
}

}  // namespace reaxis
