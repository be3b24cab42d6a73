// Checks that writing a store harms nothing that is already at its path, or around it.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace reaxis {

// Fails unless the folder is a store, which a new one may replace.
absl::Status CheckIsZarrStore(const std::string& path);

// Fails if the path lies in a group whose readers would miss or misread a store of that version.
absl::Status CheckHoldingGroups(const std::string& path, int version);

}  // namespace reaxis
