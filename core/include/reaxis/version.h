#pragma once

#include <string_view>

namespace reaxis {

// The release that this library was built from, as "MAJOR.MINOR.PATCH".
std::string_view Version();

}  // namespace reaxis
