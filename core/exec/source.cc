#include "core/exec/source.h"

#include <unistd.h>

#include <algorithm>

#include "core/kernels/affine.h"
#include "core/kernels/convert.h"

namespace reaxis {
namespace {

// A chain can have thousands of affine maps, and only so many keep their expanded operands.
constexpr std::size_t kMostKeptOperands = 4;

bool IsDense(const Shape& extents, std::span<const Index> strides, Index width) {
  for (DimensionIndex axis = Rank(extents) - 1; axis >= 0; --axis) {
    if (extents[axis] > 1 && strides[axis] != width) return false;
    width *= extents[axis];
  }
  return true;
}

bool IsUniform(const Shape& extents, const Strided& operand) {
  for (DimensionIndex axis = 0; axis < Rank(extents); ++axis) {
    if (extents[axis] > 1 && operand.strides[axis] != 0) return false;
  }
  return true;
}

Index LastCacheBytes() {
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (const Index size = ::sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0) return size;
#endif
  return Index{32} << 20;
}

}  // namespace

void Source::PickAxes(std::span<const Index> axes) {
  elements.strides = Pick(elements.strides, axes);
  for (Strided& operand : operands) operand.strides = Pick(operand.strides, axes);
}

Shape GrowTile(Shape tile, const Shape& bound, const Source& source, Index elements) {
  // Returns whether the axis is now whole. A cut at a multiple of 64 keeps runs on cache lines.
  const auto widen = [&](Index axis, Index wanted) {
    Index extent = std::min(wanted, elements / (ElementCount(tile) / tile[axis]));
    if (extent < bound[axis] && extent > 64) extent -= extent % 64;
    tile[axis] = std::clamp(extent, tile[axis], bound[axis]);
    return tile[axis] == bound[axis];
  };
  const Indices& strides = source.elements.strides;
  const Indices order = AxesByStride(strides);
  Index missing = std::clamp<Index>(256 / ElementSize(source.stored), 32, 128);
  for (auto axis = order.rbegin(); axis != order.rend() && missing > 1; ++axis) {
    if (strides[*axis] == 0) continue;
    if (!widen(*axis, missing)) break;
    missing = CeilDiv(missing, tile[*axis]);
  }
  for (DimensionIndex axis = Rank(tile) - 1; axis >= 0 && widen(axis, bound[axis]);) --axis;
  return tile;
}

const std::byte* TileReader::Read(const Box& tile, std::byte* room) {
  const Index count = ElementCount(tile.extents);
  std::size_t stage = 0;
  const auto next_buffer = [&](DType dtype) {
    const bool last = stage++ == source_.maps.size();
    return last && room != nullptr ? room : stages_[stage % 2].Room(count * ElementSize(dtype));
  };

  DType dtype = source_.stored;
  const Index width = ElementSize(dtype);
  const std::byte* from = source_.elements.At(tile.origin);
  if (IsDense(tile.extents, source_.elements.strides, width)) {
    ++stage;
  } else {
    std::byte* to = next_buffer(dtype);
    CopyStrided(tile.extents, width, from, source_.elements.strides, to,
                DenseStrides(tile.extents, width));
    from = to;
  }
  std::size_t operand = 0;
  for (const Map& map : source_.maps) {
    std::byte* to = next_buffer(map.result);
    Apply(map, dtype, operand, tile, from, to);
    operand += map.operands.size();
    dtype = map.result;
    from = to;
  }
  return from;
}

void TileReader::Apply(const Map& map, DType dtype, std::size_t operand, const Box& tile,
                       const std::byte* from, std::byte* to) {
  const Index count = ElementCount(tile.extents);
  switch (map.kind) {
    case Map::Kind::kSwapBytes:
      return SwapBytes(dtype, from, to, count);
    case Map::Kind::kSpreadNan:
      return SpreadNan(dtype, from, to, count);
    case Map::Kind::kConvert:
      return Converter(dtype, map.result)(from, to, count);
    case Map::Kind::kConvertToNearest:
      return Converter(dtype, map.result, Rounding::kNearest)(from, to, count);
    case Map::Kind::kScale:
    case Map::Kind::kStandardize:
      break;
  }
  const Strided& factor = source_.operands[operand];
  const Strided& term = source_.operands[operand + 1];
  AffineOperands operands{map.kind == Map::Kind::kStandardize,
                          !IsUniform(tile.extents, factor) || !IsUniform(tile.extents, term),
                          reinterpret_cast<const double*>(factor.At(tile.origin)),
                          reinterpret_cast<const double*>(term.At(tile.origin))};
  if (operands.per_element) {
    operands.factors = Expand(operand, tile);
    operands.terms = Expand(operand + 1, tile);
  }
  ApplyAffine(operands, dtype, from, to, count);
}

const double* TileReader::Expand(std::size_t operand, const Box& tile) {
  const Strided& given = source_.operands[operand];
  const bool shares = operands_.size() > kMostKeptOperands;
  Expanded& expanded = operands_[shares ? operand % 2 : operand];
  auto* values = expanded.values.Room<double>(ElementCount(tile.extents));
  const std::byte* first = given.At(tile.origin);
  if (shares || first != expanded.first || tile.extents != expanded.extents) {
    CopyStrided(tile.extents, sizeof(double), first, given.strides,
                reinterpret_cast<std::byte*>(values), DenseStrides(tile.extents, sizeof(double)));
    expanded.first = first;
    expanded.extents = tile.extents;
  }
  return values;
}

void CopyStrided(const Shape& extents, Index width, const std::byte* source,
                 std::span<const Index> source_strides, std::byte* target,
                 std::span<const Index> target_strides, WriteMode mode) {
  RunCopy(PlanCopy(source, target, SimplifyLoops(extents, source_strides, target_strides, width),
                   mode));
}

WriteMode WriteModeFor(Index bytes) {
  // The source needs as much room again, and other cores have their share. A server's cache can be
  // huge, but is then hardly faster than its memory.
  static const Index most_cached = std::min(LastCacheBytes() / 4, Index{16} << 20);
  return bytes > most_cached ? WriteMode::kStreaming : WriteMode::kCached;
}

}  // namespace reaxis
