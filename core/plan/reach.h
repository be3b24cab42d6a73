// Finds the part of a row-major array that strided windows read.
#pragma once

#include <span>

#include "core/plan/view.h"

namespace reaxis {

// The bytes that a strided box reaches in a store.
struct ByteReach {
  // Strides may be negative or zero.
  ByteReach(Index offset, const Indices& strides, const Shape& extents, Index width);

  Index lowest;
  Index highest;
  Indices strides;  // Positive. Axes that do not move are left out.
  Shape extents;
};

// The position of a byte in a row-major array of bytes.
Indices Coordinates(const Shape& extents, Index address);

// The least box of such an array that holds the reach, which must not carry between its axes.
Box Hull(const Shape& extents, const ByteReach& reach);

// For the axes of an array of bytes: the first of each run of them that must be merged so that no
// reach carries from one to the next, and then the rank.
Indices FindMerges(const Shape& extents, std::span<const ByteReach> reaches);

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
  Shape extents_;  // With one more axis, for the bytes of an element.
  Indices strides_;
  Indices low_;
  Indices high_;
};

}  // namespace reaxis
