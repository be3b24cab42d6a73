// Which attributes of an input are still true of a chain's result.
#pragma once

#include <span>

#include "core/formats/format.h"
#include "core/ops/graph.h"

namespace reaxis::cli {

// What a result has in common with the first input.
struct Kinship {
  enum Level {
    kNothing,
    kUnits,       // As a mean has.
    kValues,      // Each of its elements is one of the input's, or was cast to a float.
    kNumbers,     // The same without a cast.
    kAllNumbers,  // And none is missing.
  };

  Level level = kNothing;
  bool joins_others = false;  // Whether other inputs have elements in it too.
};

// One for each output.
std::vector<Kinship> KinshipsOf(const Graph& graph);

// `unpacked` is whether the chain read the member's values in place of its stored numbers, and
// `others` are the members that it may have been joined with, where null stands for any other
// input.
Attributes TrueAttributes(const Member& member, bool unpacked, const Kinship& kinship,
                          std::span<const Member* const> others);

}  // namespace reaxis::cli
