#include "reaxis/version.h"

namespace reaxis {

std::string_view Version() { return REAXIS_VERSION; }

}  // namespace reaxis
