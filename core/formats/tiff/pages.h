// Walks the pages of a TIFF, and finds where the samples of those like the first one lie.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/formats/header_budget.h"
#include "core/io/stores.h"
#include "core/tensor/shape.h"
#include "reaxis/io.h"

namespace reaxis {

// What pages must share to be one tensor. The numbers are the values of TIFF's tags.
struct PageKind {
  bool operator==(const PageKind&) const = default;

  // Whether the samples lie in the file as they do in memory, but for their byte order.
  bool is_plain() const;
  // Whether samples share bytes, as those of 1 or 12 bits do.
  bool is_packed() const { return bits % 8 != 0; }
  // Of one row of a segment, as it is stored.
  Index row_bytes() const { return CeilDiv(segment[3] * segment[4] * bits, 8); }
  // Those that are stored of the segments at this place down the page. Only a strip can be short.
  Index RowsAt(Index place) const;

  Shape shape;    // Planes, depth, height, width and the samples that lie together.
  Shape segment;  // A strip or a tile, on the same axes.
  bool is_tiled = false;
  std::uint16_t bits = 0;
  std::uint16_t sample_format = 0;
  std::uint16_t photometric = 0;
  std::uint16_t compression = 0;
  std::uint16_t predictor = 0;
  std::uint16_t fill_order = 0;
};

struct TiffPages {
  PageKind kind;
  DType dtype{};
  bool big_endian = false;
  Index count = 0;
  Index others = 0;  // Pages of other kinds, such as thumbnails.
  // One for each segment, in row-major order, which is empty if that was never written. Those of
  // plain pages are joined where they touch.
  std::vector<ByteRange> ranges;
  std::string description;  // Of the first page.
  std::string no_data;      // GDAL's value for the segments that were never written, or empty.
};

// Refuses what it cannot read by name. It stops early if the budget is exceeded.
absl::StatusOr<TiffPages> FindPages(Store& file, HeaderBudget& budget);

// Such as "LZW".
std::string CompressionName(std::uint16_t compression);

}  // namespace reaxis
