// The reference's own reading of patterns, and random ones.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/step_model.h"

namespace reaxis::testing {

// A pattern's axes, with their extents worked out.
class PatternAxes {
 public:
  PatternAxes(const Step& step, const Shape& shape);

  // One extent for each axis on the left.
  Shape Split() const;

  // The axes of Split() that the right side lacks.
  Indices Reduced() const;

  // Takes a tensor of shape Split(), less the reduced axes, to the right side.
  Tensor Arrange(const Tensor& tensor) const;

 private:
  using Group = std::vector<std::string>;

  std::vector<Group> ParseSide(std::string_view text, Index ellipsis_rank);

  std::vector<std::string> left_;
  std::vector<Group> right_;
  std::map<std::string, Index> extents_;
};

// Gives the step a pattern that splits some axes, then drops and adds some, and groups the rest in
// a new order.
Step WithPattern(Step step, Drawer& drawer, bool drops, bool adds);

}  // namespace reaxis::testing
