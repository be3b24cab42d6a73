#include "core/exec/passes/cell_reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/status.h"
#include "core/tensor/loops.h"

namespace reaxis {
namespace {

// So many lone cells are announced at a time, so that a disk works on them together.
constexpr Index kAnnouncedCells = 256;

// Puts the cells up to `middle` first, and counts them. It has no branch, for std::partition's
// would be mispredicted every other time.
std::size_t Partition(std::span<Cell> cells, Index middle) {
  std::size_t low = 0;
  for (Cell& cell : cells) {
    const bool is_low = cell.source <= middle;
    std::swap(cell, cells[low]);
    low += is_low ? 1 : 0;
  }
  return low;
}

}  // namespace

// Halves the stretch that the cells span until it is worth reading whole.
absl::Status CellReader::Read(std::span<Cell> cells, bool announced) const {
  Index lowest = kMaxIndex;
  Index highest = 0;
  for (const Cell& cell : cells) {
    lowest = std::min(lowest, cell.source);
    highest = std::max(highest, cell.source);
  }
  const Index count = std::ssize(cells);
  const Index span = highest + width - lowest;
  const bool is_dense = span / count <= width + kReadThroughGap;
  if (lowest == highest || (is_dense && span <= std::ssize(buffer))) {
    std::byte* const read = lowest == highest ? target + cells[0].target : buffer.data();
    REAXIS_RETURN_IF_ERROR(stores.Read(store, lowest, {read, static_cast<std::size_t>(span)}));
    for (const Cell& cell : cells.subspan(lowest == highest ? 1 : 0)) {
      std::memcpy(target + cell.target, read + (cell.source - lowest), width);
    }
    return absl::OkStatus();
  }
  if (!announced && !is_dense && count <= kAnnouncedCells) {
    for (const Cell& cell : cells) stores.Prefetch(store, cell.source, width);
    announced = true;
  }
  const std::size_t low = Partition(cells, lowest + (highest - lowest) / 2);
  REAXIS_RETURN_IF_ERROR(Read(cells.first(low), announced));
  return Read(cells.subspan(low), announced);
}

}  // namespace reaxis
