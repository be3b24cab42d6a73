#pragma once

#include <cstddef>
#include <span>

#include "core/tensor/loops.h"

namespace reaxis {

// Walks nested loops from any position, keeping the offset on each side.
class Odometer {
 public:
  Odometer(std::span<const Loop> loops, Index position) : loops_(loops), digits_(loops.size()) {
    for (std::size_t place = loops.size(); position > 0; position /= loops[place].extent) {
      --place;
      Move(place, position % loops[place].extent);
    }
  }

  Index source() const { return source_; }
  Index destination() const { return destination_; }

  // The positions left in the innermost loop, this one among them.
  Index InnerRest() const { return loops_.back().extent - digits_.back(); }

  // `steps` is at most InnerRest().
  void Advance(Index steps = 1) {
    for (std::size_t place = loops_.size(); place-- > 0; steps = 1) {
      if (digits_[place] + steps < loops_[place].extent) return Move(place, steps);
      Move(place, -digits_[place]);
    }
  }

 private:
  void Move(std::size_t place, Index steps) {
    digits_[place] += steps;
    source_ += steps * loops_[place].source_stride;
    destination_ += steps * loops_[place].destination_stride;
  }

  std::span<const Loop> loops_;
  Indices digits_;
  Index source_ = 0;
  Index destination_ = 0;
};

}  // namespace reaxis
