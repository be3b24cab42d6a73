#pragma once

#include "core/plan/view.h"

namespace reaxis {

// The corners of a box that holds all that some windows read of a row-major array.
class Bounds {
 public:
  Bounds(const Shape& extents, Index width);

  void Add(const Window& window, const Shape& read);

  // Its extents are not positive until a window has been added.
  Box box() const;

  // Makes the window read the same elements from an array that holds only the box.
  void Move(Window& window) const;

 private:
  Shape extents_;
  Indices strides_;
  Indices low_;
  Indices high_;
};

}  // namespace reaxis
