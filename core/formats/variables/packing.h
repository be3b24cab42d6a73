// Packed and masked variables, as the CF conventions define them and xarray reads them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/formats/format.h"

namespace reaxis {

// Whether an attribute of this name says how the stored numbers become values.
bool IsPackingAttribute(std::string_view name);

// Makes a member that has such attributes give its values, with NaN in the gaps. If they make no
// sense it becomes unreadable.
void Unpack(Member& member);

// Says which of these members give other values than they store. It is empty if none does.
std::string NoteOnUnpacked(std::span<const Member* const> members);

}  // namespace reaxis
