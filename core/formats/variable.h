// What Zarr and HDF5 say about an array beside its dtype and shape, in terms that suit both.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reaxis/tensor.h"

namespace reaxis {

struct Attribute {
  std::string name;
  // The value as JSON, in which NaN, Infinity and -Infinity may stand as they do for Python.
  std::string json;
  // That of its numbers, where the format has one.
  std::optional<DType> dtype;
};

using Attributes = std::vector<Attribute>;

// Null if there is none of that name.
inline const Attribute* FindAttribute(const Attributes& attributes, std::string_view name) {
  for (const Attribute& attribute : attributes) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

struct Variable {
  // Those by which a format records axis names are not among them. A value that marks gaps is
  // "_FillValue", as a plain number, wherever and however the format keeps it.
  Attributes attributes;

  // These are known also where the elements cannot be read.
  Shape shape;
  std::vector<std::string> axis_names;  // None, or one for each axis.
  bool holds_numbers = true;            // Rather than strings, records and the like.

  // HDF5 can record axis names as netCDF's dimensions, as h5py's labels, or as both.
  enum Naming { kDimensions, kLabels, kBoth };
  Naming naming = kDimensions;

  // How it lies in its file. Each is empty where it does not apply.
  Shape chunks;
  Shape shards;
  std::string codec;  // For a person: "shuffle, gzip:4".
};

// A group of arrays and other groups. The root's name is empty, and the others' are their paths.
struct Group {
  std::string name;
  Attributes attributes;
};

// What a writer is to say about one result.
struct ResultLabels {
  std::vector<std::string> axis_names;  // None, or one for each axis.
  Attributes attributes;
};

}  // namespace reaxis
