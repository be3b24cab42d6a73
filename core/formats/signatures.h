// Well-known formats that reaxis does not read. Their headers must never pass for numbers.
#pragma once

#include <string_view>

namespace reaxis {

// Says what a file that starts with `head` is and what to do about it, in words that follow "it
// is". Empty if the file has none of the signatures.
std::string_view ForeignKind(std::string_view head);

// The same for the formats whose header is text, which a table's reader could take for a title.
std::string_view ForeignTextKind(std::string_view head);

}  // namespace reaxis
