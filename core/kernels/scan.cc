#include "core/kernels/scan.h"

#include <cmath>
#include <cstdint>
#include <limits>

#include "core/tensor/numbers.h"

namespace reaxis {
namespace {

REAXIS_INLINE std::uint64_t Add(std::uint64_t& total, std::uint64_t&, std::uint64_t term) {
  return total += term;
}

// Knuth's two-sum. Once the total is infinite the error means nothing, and adding an error of 0
// would lose the sign of a zero.
REAXIS_INLINE double Add(double& total, double& error, double term) {
  const double sum = total + term;
  const double taken = sum - total;
  error += (total - (sum - taken)) + (term - taken);
  total = sum;
  const bool corrects = (error != 0) & (std::abs(error) <= std::numeric_limits<double>::max());
  // Which of two NaNs a sum keeps may differ from one loop to the next, so all give the same.
  if (std::isnan(sum)) return std::numeric_limits<double>::quiet_NaN();
  return sum + (corrects ? error : -0.0);
}

template <typename T>
void ScanMatrix(const ScanTile& tile, const std::byte* elements, std::byte* __restrict sums,
                std::byte* __restrict totals, std::byte* __restrict errors) {
  const Index rows = tile.rows;
  const Index columns = tile.columns;
  for (Index column = 0; tile.starts && column < columns; ++column) {
    WriteNumber(totals, column, -T{0});
    WriteNumber(errors, column, T{0});
  }
  // A few columns are each kept in registers, and more are added side by side.
  constexpr Index kFewestSideBySide = 4;
  const auto add_rows = [&](Index column, Index first, Index end) {
    T total = ReadNumber<T>(totals, column);
    T error = ReadNumber<T>(errors, column);
    for (Index row = first; row < end; ++row) {
      const Index i = row * columns + column;
      WriteNumber(sums, i, Add(total, error, ReadNumber<T>(elements, i)));
    }
    WriteNumber(totals, column, total);
    WriteNumber(errors, column, error);
  };
  if (columns < kFewestSideBySide) {
    for (Index column = 0; column < columns; ++column) add_rows(column, 0, rows);
    return;
  }
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) add_rows(column, row, row + 1);
  }
}

}  // namespace

void Scan(const ScanTile& tile) {
  const Index bytes = tile.rows * tile.columns * 8;
  const auto scan = tile.is_float ? ScanMatrix<double> : ScanMatrix<std::uint64_t>;
  for (Index matrix = 0; matrix < tile.matrices; ++matrix) {
    scan(tile, tile.elements + matrix * bytes, tile.sums + matrix * bytes, tile.totals,
         tile.errors);
  }
}

}  // namespace reaxis
