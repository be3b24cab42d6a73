// Reads cells that are scattered over a file: in stored order, and neighbours with one call.
#pragma once

#include <cstddef>
#include <span>

#include "core/exec/run_stores.h"

namespace reaxis {

struct Cell {
  Index source;  // Its offset in the store.
  Index target;  // And in the result.
};

struct CellReader {
  // Reorders the cells, of which there is at least one.
  absl::Status Read(std::span<Cell> cells, bool announced = false) const;

  RunStores& stores;
  StoreId store;
  Index width;  // Of a cell.
  std::span<std::byte> buffer;
  std::byte* target;
};

}  // namespace reaxis
