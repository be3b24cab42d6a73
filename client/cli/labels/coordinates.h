// The arrays of a group that say where the elements of the others lie.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/format.h"

namespace reaxis::cli {

// "a/b/" and "c" for "a/b/c".
std::string_view GroupOf(std::string_view path);
std::string_view OwnNameOf(std::string_view path);

// Those of the arrays that an attribute such as "coordinates" lists.
std::vector<std::string> NamesIn(const Attribute& attribute);

// The vectors that have the name of their axis, and the arrays that another names as its
// coordinates, bounds or grid mapping. They are in the order of the file.
std::vector<const Member*> CoordinatesOf(const TensorFile& file);

}  // namespace reaxis::cli
