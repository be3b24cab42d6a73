#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/formats/json/events.h"
#include "core/formats/text/element_io.h"
#include "core/tensor/shape.h"

namespace reaxis {

// Collects the numbers of a nest of arrays, or of several nests of one shape, and finds that shape.
class NestReader {
 public:
  // The arguments are those of ElementCollector.
  NestReader(std::optional<DType> dtype, std::shared_ptr<Spool> spool, Index start);

  absl::Status Handle(const JsonEvent& event);
  absl::Status Flush() { return elements_.Flush(); }

  // How many nests have been started.
  Index nests() const { return nests_; }

  // Lays the nests out in the shape `outer`. Flat data takes the `declared` shape, and any other
  // must have it.
  absl::StatusOr<Input> Finish(const Shape& outer, const std::optional<Shape>& declared);

  // What the user should know about nulls and rounding, or empty.
  std::string Note() const;

 private:
  absl::Status Close();
  absl::Status AddNumber(const JsonEvent& event);

  DType dtype_;
  ElementCollector elements_;
  Shape shape_;                      // An extent is -1 until an array of that depth has ended.
  Indices counts_;                   // How many items each open array has had.
  std::optional<std::size_t> rank_;  // Known from the first number on.
  Index nests_ = 0;
  Index nulls_ = 0;
};

}  // namespace reaxis
