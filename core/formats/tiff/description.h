// TIFF has only a list of pages. tifffile, ImageJ and OME say in the first one's description what
// axes that list stands for.
#pragma once

#include <string>
#include <string_view>

#include "core/tensor/shape.h"

namespace reaxis {

struct DescribedStack {
  Shape shape;
  Index pages = 0;  // That it takes, from the first on.
  // Whether the writer may have stored more pages than it listed, right after the first.
  bool may_be_unlisted = false;
  std::string_view writer;
  std::string axes;  // A small letter for each, or none.
};

// `page` has the axes of a PageKind. Takes any text, and gives no `writer` if that names no shape.
// Where it names one that such pages cannot have, there are no `pages`.
DescribedStack DescribeStack(std::string_view description, const Shape& page, Index listed_pages);

// The shape of a plain list of pages.
Shape ShapeOfPages(const Shape& page, Shape leading);

}  // namespace reaxis
