// What names from NumPy, PyTorch and ONNX are called here. Their spelling is no guide: nanmean is
// close to mean, and means something else.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace reaxis {

// `words` have spaces between them, as in a table of such names.
bool IsAmong(std::string_view word, std::string_view words);

// Gives the end of a message about an unknown name, such as "; did you mean 'cast'?". That is empty
// for a foreign name without an equivalent, and absent for a name that is not known to be foreign.
// `kind` is "step", "function", "reduction" or "comparison", and `valid` are our names of that
// kind.
std::optional<std::string> Translate(std::string_view kind, std::string_view name,
                                     std::span<const std::string_view> valid);

// The same for a keyword of a step whose parameters are `valid`.
std::optional<std::string> TranslateArgument(std::string_view step, std::string_view name,
                                             std::span<const std::string_view> valid);

}  // namespace reaxis
